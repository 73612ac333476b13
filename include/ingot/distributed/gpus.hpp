// NCCL communicators that Ingot makes and owns: one rank for each thread, or for each MPI process.
#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "../nccl.hpp"
#if __has_include(<mpi.h>)
#include "mpi_watchdog.hpp"
#endif

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Gives an `ncclComm_t` back after its last user. Destroying one waits for its peers, so a failure aborts it instead.
class nccl_owner {
 public:
  explicit nccl_owner(ncclComm_t comm) : comm_(comm) {}
  nccl_owner(const nccl_owner&) = delete;
  nccl_owner& operator=(const nccl_owner&) = delete;
  ~nccl_owner() {
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    watchdog.reset();
    if (watch && watch->is_aborted()) return;
    if (runtime_is_gone()) return;
    if (watch && (unwinding || watch->has_failed())) {
      quietly([&] { watch->abort(); });
    } else {
      ncclCommDestroy(comm_);
    }
  }

  std::shared_ptr<nccl_watch> watch;
  std::shared_ptr<void> watchdog;

 private:
  ncclComm_t comm_;
  int exceptions_ = std::uncaught_exceptions();
};

inline nccl_communicator owning_communicator(ncclComm_t comm, const std::shared_ptr<nccl_owner>& owner) {
  nccl_transport transport(comm, owner);
  owner->watch = transport.watch();
  return nccl_communicator(std::move(transport));
}

}  // namespace detail

/// Calls `work(world)` on a thread for each GPU, with that GPU current and with no MPI, and waits for them all. If one
/// throws, the others' communicators are aborted, and the first exception is thrown again here.
template <class Work>
void on_each_gpu(const Work& work) {
  const auto count = static_cast<std::size_t>(device_count());
  if (count == 0) detail::fail<device_error>("on_each_gpu: there is no GPU; system_report() says why");
  std::vector<ncclComm_t> comms(count);
  detail::check_nccl(ncclCommInitAll(comms.data(), static_cast<int>(count), nullptr), "on_each_gpu");
  std::vector<std::shared_ptr<detail::nccl_owner>> owners;
  std::vector<nccl_communicator> worlds;
  owners.reserve(count);
  worlds.reserve(count);
  for (ncclComm_t comm : comms) owners.push_back(std::make_shared<detail::nccl_owner>(comm));
  for (std::size_t k = 0; k < count; ++k) worlds.push_back(detail::owning_communicator(comms[k], owners[k]));

  std::once_flag failed;
  std::exception_ptr first;
  const auto give_up = [&] {
    std::call_once(failed, [&] { first = std::current_exception(); });
    for (const nccl_communicator& world : worlds) detail::quietly([&] { world.abort(); });
  };
  std::vector<std::thread> threads;
  threads.reserve(count);
  try {
    for (const nccl_communicator& world : worlds) {
      threads.emplace_back([&] {
        try {
          const device_guard here(world.device());
          work(world);
          ingot::synchronize();
        } catch (...) {
          give_up();
        }
      });
    }
  } catch (...) {
    give_up();
  }
  for (std::thread& thread : threads) thread.join();
  if (first) std::rethrow_exception(first);
}

#if __has_include(<mpi.h>)
/// An NCCL communicator with a rank for each of `comm`'s, which every rank must call. The ranks of a node take its
/// GPUs in turn, and each makes its own current. The `ncclComm_t` lives as long as the result, its distributed arrays
/// and their graphs. Link to ingot::mpi and ingot::nccl.
[[nodiscard]] inline nccl_communicator nccl_world(MPI_Comm comm) {
  const detail::mpi_transport ranks(comm);
  const detail::owned_comm node("nccl_world", [&](MPI_Comm* own) {
    return MPI_Comm_split_type(ranks.native(), MPI_COMM_TYPE_SHARED, ranks.rank, MPI_INFO_NULL, own);
  });
  ncclUniqueId id{};
  detail::group_over<detail::mpi_transport>(ranks).together("nccl_world", "nccl_world", detail::host_device, [&] {
    int place = 0;
    detail::check_mpi(MPI_Comm_rank(node, &place), "nccl_world");
    if (device_count() == 0) detail::fail<device_error>("nccl_world: there is no GPU; system_report() says why");
    detail::check(cudaSetDevice(place % device_count()), "nccl_world");
    if (ranks.rank == 0) detail::check_nccl(ncclGetUniqueId(&id), "nccl_world");
  });
  detail::check_mpi(MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, ranks.native()), "nccl_world");
  auto watchdog = std::make_shared<detail::watchdog_for<detail::mpi_transport>>(ranks);
  ncclComm_t made = nullptr;
  detail::check_nccl(ncclCommInitRank(&made, ranks.size, id, ranks.rank), "nccl_world");
  const auto owner = std::make_shared<detail::nccl_owner>(made);
  owner->watchdog = std::move(watchdog);
  return detail::owning_communicator(made, owner);
}
#endif

}  // namespace ingot::inline INGOT_ABI
