// How distributed arrays scale. It times a heat step, alone, with a sum and under `iterate`, on a plain square array
// and on distributed ones: a square for each rank (weak scaling), and one square in all (strong scaling). First it
// measures what a rank holds, with a tenth of a square each and with a whole one.
//
// Usage: mpirun -n RANKS ingot_bench_ranks [points a side = 16384] [host]
//
// Targets on one rank: a large step within 3% of the plain array's time, and a small one within 3 microseconds of it.
#include <chrono>
#include <cstdio>
#include <fstream>
#include <ingot/distributed.hpp>

#include "../../examples/support.hpp"

using namespace ingot;

namespace {

enum class loop { stencil, with_sum, iterated };

struct heat_rule {
  INGOT_FN float operator()(const stencil_reader<float, 2>& u) const {
    return 0.25F * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1));
  }
};

double most_of_ranks(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return own;
}

/// What the system says that this process has in memory, or the driver that its GPU has.
template <class Space>
double bytes_in_use() {
  std::size_t total = 0, part = 0;
  if constexpr (std::is_same_v<Space, host_space>) {
    std::ifstream("/proc/self/statm") >> total >> part;
    return static_cast<double>(part) * static_cast<double>(sysconf(_SC_PAGESIZE));
  } else {
    synchronize();
    if (cudaMemGetInfo(&part, &total) != cudaSuccess) throw std::runtime_error("cudaMemGetInfo failed");
    return static_cast<double>(total - part);
  }
}

template <class Space, class Communicator>
void report_memory(const Communicator& world, index_t rows, index_t columns, bool prints) {
  const double before = bytes_in_use<Space>();
  basic_distributed_array<float, 2, Space> u(world, rows * world.size(), columns), next(world, u.shape());
  u = 1;
  for (int k = 0; k < 2; ++k) {
    next = roll(u, 1, axis<0>) + roll(u, -1, axis<0>);
    swap(u, next);
  }
  constexpr double mib = 1 << 20;
  const double held = most_of_ranks(bytes_in_use<Space>() - before);
  if (!prints || world.rank() != 0) return;
  std::printf("Two periodic arrays: a rank's shares and halos are %.1f MiB, and it holds at most %.1f\n",
              static_cast<double>(2 * (rows + 2) * columns) * sizeof(float) / mib, held / mib);
}

/// Microseconds for a step on the slowest rank, in the best of some batches.
template <class Grid>
double time_step(Grid u, loop kind) {
  const slice I(1, -1);
  u = 1;
  Grid next = u;
  const int steps = u.extent(1) < 1024 ? 2048 : 32;
  double best = 1e300;
  for (int batch = 0; batch < 7; ++batch) {
    MPI_Barrier(MPI_COMM_WORLD);
    const auto start = std::chrono::steady_clock::now();
    if (kind == loop::iterated) iterate(steps, u(I, I), elementwise(heat_rule{}, stencil(u)));
    for (int k = 0; k < steps && kind != loop::iterated; ++k) {
      next(I, I) = 0.25F * (u(I - 1, I) + u(I + 1, I) + u(I, I - 1) + u(I, I + 1));
      swap(u, next);
      if (kind == loop::with_sum) static_cast<void>(eval(sum(u)));
    }
    if (u.device() >= 0) synchronize();
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, most_of_ranks(taken.count() / steps));
  }
  return best;
}

template <class Space, class Communicator>
void report(const Communicator& world, index_t n) {
  using grid = basic_distributed_array<float, 2, Space>;
  report_memory<Space>(world, 2, n, false);  // The first statements load code, and open connections.
  report_memory<Space>(world, n / 10, n, true);
  report_memory<Space>(world, n, n, true);
  if (world.rank() == 0)
    std::printf("%d ranks, %d floats a side. Microseconds a step, and efficiency\n", world.size(), static_cast<int>(n));
  for (const auto& [kind, name] :
       {std::pair(loop::stencil, "Stencil:"), {loop::with_sum, "With a sum:"}, {loop::iterated, "Iterated:"}}) {
    const double plain = time_step(basic_array<float, 2, Space>(n, n), kind);
    const double weak = time_step(grid(world, n * world.size(), n), kind);
    const double strong = time_step(grid(world, n, n), kind);
    if (world.rank() != 0) continue;
    std::printf("%-12s plain %.2f, weak %.2f (%.0f%%), strong %.2f (%.0f%%)\n", name, plain, weak, 100 * plain / weak,
                strong, 100 * plain / strong / world.size());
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
