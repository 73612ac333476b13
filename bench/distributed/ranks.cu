// How distributed arrays scale. It times a heat step, alone and with a sum, on a plain square array and on distributed
// ones: a square for each rank (weak scaling), and one square in all (strong scaling).
//
// Usage: mpirun -n RANKS ingot_bench_ranks [points a side = 16384] [host]
//
// Targets on one rank: a large step within 3% of the plain array's time, and a small one within 3 microseconds of it.
#include <chrono>
#include <cstdio>
#include <ingot/distributed.hpp>

#include "../../examples/support.hpp"

using namespace ingot;

namespace {

/// Microseconds for a step on the slowest rank, in the best of some batches.
template <class Grid>
double time_step(Grid u, bool with_sum) {
  const slice I(1, -1);
  u = 1;
  Grid next = u;
  const int steps = u.extent(1) < 1024 ? 2000 : 20;
  double best = 1e300;
  for (int batch = 0; batch < 7; ++batch) {
    MPI_Barrier(MPI_COMM_WORLD);
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < steps; ++k) {
      next(I, I) = 0.25F * (u(I - 1, I) + u(I + 1, I) + u(I, I - 1) + u(I, I + 1));
      swap(u, next);
      if (with_sum) static_cast<void>(eval(sum(u)));
    }
    if (u.device() >= 0) synchronize();
    double own = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / steps;
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    best = std::min(best, own);
  }
  return best;
}

template <class Space, class Communicator>
void report(const Communicator& world, index_t n) {
  using grid = basic_distributed_array<float, 2, Space>;
  if (world.rank() == 0)
    std::printf("%d ranks, %d floats a side. Microseconds a step, and efficiency\n", world.size(), static_cast<int>(n));
  for (const bool with_sum : {false, true}) {
    const double plain = time_step(basic_array<float, 2, Space>(n, n), with_sum);
    const double weak = time_step(grid(world, n * world.size(), n), with_sum);
    const double strong = time_step(grid(world, n, n), with_sum);
    if (world.rank() != 0) continue;
    std::printf("%-12s plain %.2f, weak %.2f (%.0f%%), strong %.2f (%.0f%%)\n",
                with_sum ? "With a sum:" : "Stencil:", plain, weak, 100 * plain / weak, strong,
                100 * plain / strong / world.size());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const index_t n = count_argument(argc, argv, 1, 16384);
  const bool on_host = argc > 2 && std::string_view(argv[2]) == "host";
  if (!on_host) require_gpu();
  MPI_Init(&argc, &argv);
  if (on_host) {
    report<host_space>(mpi_communicator(MPI_COMM_WORLD), n);
  } else {
    report<device_space>(nccl_world(MPI_COMM_WORLD), n);
  }
  MPI_Finalize();
}
