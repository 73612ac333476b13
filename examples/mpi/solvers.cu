// Heat flow and conjugate gradients, each written once. They run on a plain array and on one whose rows are shared
// among the MPI ranks, and the answers are compared. Where every rank finds a GPU, they run on distributed device
// arrays too.
//
// Usage: mpirun -n RANKS solvers [points a side = 33]
#include <cmath>
#include <cstdio>
#include <ingot/distributed.hpp>

#include "../support.hpp"

using namespace ingot;

namespace {

const slice I(1, -1);

/// Minus the Laplacian at the inner points.
template <class Grid>
auto stiffness(const Grid& u) {
  return 4 * u(I, I) - (u(I - 1, I) + u(I + 1, I) + u(I, I - 1) + u(I, I + 1));
}

template <class Grid>
void spread_heat(Grid& u, int steps) {
  Grid next = u;
  for (int k = 0; k < steps; ++k) {
    next(I, I) = u(I, I) - 0.2 * stiffness(u);
    swap(u, next);
  }
}

/// Replaces the source `u` with the solution of Poisson's equation. Returns the number of iterations.
template <class Grid>
int solve_poisson(Grid& u) {
  Grid r = u, p = u, q = u;
  const auto inner = [](const Grid& a, const Grid& b) { return sum(a * b).item(); };
  const auto combine = [](Grid& to, const Grid& a, double factor, const Grid& b) { to = a + factor * b; };
  u = 0;
  double rr = inner(r, r);
  int iterations = 0;
  for (const double small_enough = 1e-24 * rr; rr > small_enough; ++iterations) {
    q(I, I) = stiffness(p);
    const double alpha = rr / inner(p, q);
    combine(u, u, alpha, p);
    combine(r, r, -alpha, q);
    const double before = std::exchange(rr, inner(r, r));
    combine(p, r, rr / before, p);
  }
  return iterations;
}

struct answers {
  std::vector<double> heat, potential;
  int iterations;
};

/// `u` holds a plate that is 0 on its edges.
template <class Grid>
answers solve(Grid u) {
  answers found;
  spread_heat(u, 20);
  found.heat = to_vector(replicated(u));
  found.iterations = solve_poisson(u);
  found.potential = to_vector(replicated(u));
  return found;
}

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double most = 0;
  for (std::size_t k = 0; k < a.size(); ++k) most = std::fmax(most, std::abs(a[k] - b[k]) / (1 + std::abs(b[k])));
  return most;
}

template <class Space, class Communicator>
bool agrees(const Communicator& world, const host_array<double, 2>& plate, const answers& alone, const char* place) {
  basic_distributed_array<double, 2, Space> u(world, plate.shape());
  copy(u.local(), plate(world.local_slice(plate.extent(0))));
  const answers shared = solve(std::move(u));
  const double heat = distance(shared.heat, alone.heat), potential = distance(shared.potential, alone.potential);
  if (world.rank() == 0) {
    std::printf(
        "Ranks: %d, on %s. From one array, heat differs by %.1e, and the potential by %.1e after %d iterations.\n",
        world.size(), place, heat, potential, shared.iterations);
  }
  return heat < 1e-14 && potential < 1e-9;
}

bool run(index_t n) {
  host_array<double, 2> plate(n + 2, n + 2);
  for (index_t i = 0; i < n + 2; ++i) {
    for (index_t j = 0; j < n + 2; ++j)
      plate.at(i, j) = i % (n + 1) == 0 || j % (n + 1) == 0 ? 0 : static_cast<double>((i * 7 + j * 3) % 5);
  }
  const answers alone = solve(plate);

  const mpi_communicator world(MPI_COMM_WORLD);
  bool right = agrees<host_space>(world, plate, alone, "host arrays");
  const int gpus = world.all_reduce(host_array<int, 0>::from(device_count()), reduce_op::min).item();
  if (gpus == 0) return right;
  const device_guard on(world.rank() % gpus);
  right &= agrees<device_space>(world, plate, alone, "device arrays, over MPI");
#ifdef SOLVERS_WITH_NCCL
  if (world.size() <= gpus)  // NCCL refuses two ranks on one GPU.
    right &= agrees<device_space>(nccl_world(MPI_COMM_WORLD), plate, alone, "device arrays, over NCCL");
#endif
  return right;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool right = run(count_argument(argc, argv, 1, 33));
  MPI_Finalize();
  return right ? 0 : 1;
}
