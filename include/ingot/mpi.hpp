// Collectives across processes and nodes, on MPI. Link to ingot::mpi.
#pragma once

#include "ingot.hpp"
#include "interop/mpi_transport.hpp"

namespace ingot::inline INGOT_ABI {

/// `all_reduce`, `all_gather`, `broadcast`, `exchange_halos` and `local_slice` over the ranks of an MPI communicator.
/// Each collective waits for the other ranks. Device arrays travel through pinned memory, so MPI need not know CUDA; a
/// call then also waits for their values, and cannot be captured. A failure of MPI throws `communication_error`.
class mpi_communicator : public detail::communicator<detail::mpi_transport> {
 public:
  /// Every rank of `comm` must call it. It keeps a duplicate, so that its messages never meet the caller's. Throws
  /// `value_error` for an intercommunicator.
  explicit mpi_communicator(MPI_Comm comm) : communicator(detail::mpi_transport(comm)) {}
};

}  // namespace ingot::inline INGOT_ABI
