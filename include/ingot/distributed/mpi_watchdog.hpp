// Ends an MPI job whose ranks would otherwise wait for one that an exception has taken away.
#pragma once

#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>

#include "../interop/mpi_transport.hpp"
#include "group.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// An exception that every rank throws may unwind past it. One that only some do ends in `MPI_Abort`.
template <>
class watchdog_for<mpi_transport> {
 public:
  explicit watchdog_for(const mpi_transport& transport) : own_(transport.native()) {}
  watchdog_for(const watchdog_for&) = delete;
  watchdog_for& operator=(const watchdog_for&) = delete;

  ~watchdog_for() {
    if (!is_unwinding() || !mpi_is_running() || !mpi_admits_this_thread() || others_follow()) return;
    std::fprintf(stderr,
                 "Ingot: an exception took rank %d from its distributed arrays, and the others did not follow\n",
                 own_.rank);
    MPI_Abort(own_.native(), 1);
  }

  bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_; }

 private:
  /// Ranks that throw together arrive within this time of each other.
  static constexpr std::chrono::seconds patience{5};

  bool others_follow() const {
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    const auto limit = std::chrono::steady_clock::now() + patience;
    int status = MPI_Ibarrier(own_.native(), &request);
    while (status == MPI_SUCCESS && done == 0 && std::chrono::steady_clock::now() < limit) {
      status = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      std::this_thread::yield();
    }
    return done != 0;
  }

  mpi_transport own_;  // A duplicate, on which no other call can meet the barrier.
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace ingot::inline INGOT_ABI::detail
