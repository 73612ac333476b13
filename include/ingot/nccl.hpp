// Collectives across GPUs, on NCCL. Link to ingot::nccl.
#pragma once

#include "ingot.hpp"
#include "interop/nccl_transport.hpp"

namespace ingot::inline INGOT_ABI {

/// `all_reduce`, `all_gather`, `broadcast`, `exchange_halos` and `local_slice` over the ranks of an NCCL communicator,
/// on device arrays. Each collective is ordered as a statement on the current stream, and can be captured, though not
/// in a `while_loop` on the GPU. Only the first of each kind and shape waits, for the other ranks. When a peer fails,
/// every collective and every wait for this GPU throws `communication_error`, until this object and its graphs are
/// gone.
///
/// Give each rank a thread or a process. Inside the caller's own `ncclGroupStart`, NCCL would queue the work only after
/// Ingot had ordered it.
class nccl_communicator : public detail::communicator<detail::nccl_transport> {
 public:
  /// Borrows a communicator, which the caller keeps alive.
  explicit nccl_communicator(ncclComm_t comm) : communicator(detail::nccl_transport(comm)) {}

  /// Not for users, who cannot name the argument.
  explicit nccl_communicator(detail::nccl_transport transport) : communicator(std::move(transport)) {}

  /// The communicator's GPU.
  int device() const { return transport_.device; }

  /// Calls `ncclCommAbort`, once, from any thread. If that cuts a collective short, waits throw as for a failed peer.
  /// NCCL does not return while a graph holds one of its collectives.
  void abort() const { transport_.abort(); }
};

}  // namespace ingot::inline INGOT_ABI
