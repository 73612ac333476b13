// Collectives across GPUs, on NCCL. Link to ingot::nccl.
#pragma once

#include "ingot.hpp"
#include "interop/nccl_transport.hpp"

namespace ingot::inline INGOT_ABI {

/// `all_reduce`, `all_gather`, `broadcast`, `exchange_halos` and `local_slice` over the ranks of an NCCL communicator,
/// on device arrays. Each collective is ordered as a statement on the current stream, does not wait, and can be
/// captured. A failure of NCCL throws `communication_error`, from the next collective if it comes in the background.
///
/// Give each rank a thread or a process. Inside the caller's own `ncclGroupStart`, NCCL would queue the work only after
/// Ingot had ordered it.
class nccl_communicator : public detail::communicator<detail::nccl_transport> {
 public:
  /// Borrows a communicator, which the caller keeps alive.
  explicit nccl_communicator(ncclComm_t comm) : communicator(detail::nccl_transport(comm)) {}

  /// The communicator's GPU.
  int device() const { return transport_.device; }
};

}  // namespace ingot::inline INGOT_ABI
