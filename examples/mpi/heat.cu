// Heat spreading over a square plate whose rows are shared among MPI ranks, until a step hardly changes it. It runs on
// host arrays, then on device arrays if there is a GPU, then over NCCL if there is a GPU for each rank.
//
// Usage: mpirun -n RANKS heat [points a side = 45]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ingot/mpi.hpp>
#include <numbers>
#ifdef HEAT_WITH_NCCL
#include <ingot/nccl.hpp>
#endif

#include "../support.hpp"

using namespace ingot;

namespace {

constexpr double rate = 0.2;  // Diffusivity * dt / dx^2.
constexpr int steps_between_residuals = 20;

// Two sine modes that vanish on the edges. Each step scales each by a known factor, so this is exact after any number.
double exact(index_t n, index_t i, index_t j, int steps) {
  const double h = std::numbers::pi / static_cast<double>(n + 1);
  const auto mode = [&](double p, double q) {
    const double factor = 1 - 2 * rate * (2 - std::cos(p * h) - std::cos(q * h));
    return std::pow(factor, steps) * std::sin(p * h * static_cast<double>(i)) *
           std::sin(q * h * static_cast<double>(j));
  };
  return mode(1, 1) + mode(6, 3);
}

struct solution {
  host_array<double, 2> plate;  // The inner rows, with their two edge points.
  int steps = 0;
  double residual = 0;
};

template <class Grid, class Communicator>
solution solve(const Communicator& world, index_t n) {
  const auto [first, rows] = world.local_range(n);
  host_array<double, 2> start(rows + 2, n + 2);
  for (index_t i = 0; i < rows + 2; ++i) {
    for (index_t j = 0; j < n + 2; ++j) start.at(i, j) = exact(n, first + i, j, 0);
  }
  Grid u(start.shape());
  copy(u, start);
  Grid next = u;

  const slice I(1, -1);
  solution found;
  double first_residual = 0;
  do {
    for (int k = 0; k < steps_between_residuals; ++k, ++found.steps) {
      world.exchange_halos(u);
      next(I, I) = u(I, I) + rate * (u(I - 1, I) + u(I + 1, I) + u(I, I - 1) + u(I, I + 1) - 4 * u(I, I));
      swap(u, next);
    }
    found.residual = std::sqrt(world.all_reduce(sum(square(u(I, I) - next(I, I)))).item());
    if (first_residual == 0) first_residual = found.residual;
  } while (found.residual > 0.1 * first_residual);
  Grid plate(n, n + 2);
  world.all_gather(plate, u(I));
  found.plate = to_host(plate);
  return found;
}

template <class Grid, class Communicator>
bool agrees_with_one_process(const Communicator& world, index_t n, const char* place) {
  const solution shared = solve<Grid>(world, n);
  if (world.rank() != 0) return true;
  const solution alone = solve<Grid>(mpi_communicator(MPI_COMM_SELF), n);
  double apart = 0;
  double wrong = 0;
  for (index_t i = 0; i < n; ++i) {
    for (index_t j = 0; j < n + 2; ++j) {
      apart += std::abs(shared.plate.at(i, j) - alone.plate.at(i, j)) / static_cast<double>(n * n);
      wrong += std::abs(shared.plate.at(i, j) - exact(n, i + 1, j, shared.steps)) / static_cast<double>(n * n);
    }
  }
  std::printf("Ranks: %d, on %s. Residual %.9e after %d steps.\n", world.size(), place, shared.residual, shared.steps);
  std::printf("Mean difference: %.1e from one process, %.1e from the exact solution.\n", apart, wrong);
  return shared.steps == alone.steps && std::abs(shared.residual / alone.residual - 1) < 1e-12 && apart < 1e-15 &&
         wrong < 1e-12;
}

bool run(index_t n) {
  const mpi_communicator world(MPI_COMM_WORLD);
  n = std::max<index_t>(n, world.size());  // Each rank needs a row.
  bool right = agrees_with_one_process<host_array<double, 2>>(world, n, "host arrays");
  const int gpus = world.all_reduce(host_array<int, 0>::from(device_count()), reduce_op::min).item();
  if (gpus == 0) return right;

  const device_guard on(world.rank() % gpus);
  right &= agrees_with_one_process<device_array<double, 2>>(world, n, "device arrays");
#ifdef HEAT_WITH_NCCL
  if (world.size() > gpus) return right;  // NCCL refuses two ranks on one GPU.
  ncclUniqueId id{};
  ncclComm_t comm = nullptr;
  if (world.rank() == 0) ncclGetUniqueId(&id);
  MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, MPI_COMM_WORLD);
  if (ncclCommInitRank(&comm, world.size(), id, world.rank()) != ncclSuccess) return false;
  right &= agrees_with_one_process<device_array<double, 2>>(nccl_communicator(comm), n, "device arrays, over NCCL");
  ncclCommDestroy(comm);
#endif
  return right;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool right = run(count_argument(argc, argv, 1, 45));
  MPI_Finalize();
  return right ? 0 : 1;
}
