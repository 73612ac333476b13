// The collectives as NCCL calls on the current stream.
#pragma once

#include <atomic>

#include "nccl_keys.hpp"
#include "nccl_watch.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline void check_nccl(ncclResult_t status, const char* operation) {
  if (status != ncclSuccess)
    fail<communication_error>(operation, ": ", ncclGetErrorString(status), ". NCCL_DEBUG=WARN shows the cause.");
}

/// A bit for each device on which this process has had a rank among several.
INGOT_PROCESS_WIDE inline std::atomic<std::uint64_t> nccl_devices{0};

/// Up to NCCL 2.22, the ranks of one process address each other's arrays directly. NCCL enables peer access for that,
/// which does not cover a pool.
inline void open_pools_to_local_ranks(int device) {
  const std::uint64_t others = nccl_devices.fetch_or(std::uint64_t{1} << device);
  for (int other = 0; other < 64; ++other) {
    if (other == device || ((others >> other) & 1U) == 0) continue;
    open_peer_access(device, other);
    open_peer_access(other, device);
  }
}

/// For a complex number, the type of its parts.
template <class T>
constexpr ncclDataType_t nccl_type() {
  static_assert(!is_integer<T> || sizeof(T) != 2, "Ingot: NCCL cannot reduce 16-bit integers; use cast<int>(...)");
  static_assert(!is_float8<T>, "Ingot: NCCL cannot reduce 8-bit floats on every GPU; use cast<half>(...)");
  if (std::is_same_v<T, half>) return ncclFloat16;
  if (std::is_same_v<T, bfloat16>) return ncclBfloat16;
  if (!std::is_integral_v<T>) return sizeof(real_t<T>) == 4 ? ncclFloat32 : ncclFloat64;
  if (std::is_signed_v<T>) return sizeof(T) == 1 ? ncclInt8 : sizeof(T) == 4 ? ncclInt32 : ncclInt64;
  return sizeof(T) == 1 ? ncclUint8 : sizeof(T) == 4 ? ncclUint32 : ncclUint64;
}

class nccl_transport {
 public:
  using space = device_space;

  /// An `owner` destroys the communicator once the last copy of the transport is gone.
  explicit nccl_transport(ncclComm_t comm, std::shared_ptr<void> owner = nullptr)
      : comm_(comm), owner_(std::move(owner)) {
    if (comm == nullptr) fail<value_error>("nccl_communicator: the communicator is null");
    int version = 0;
    check_nccl(ncclGetVersion(&version), "nccl_communicator");
    if (version < NCCL_VERSION(2, 14, 0))
      fail<communication_error>("nccl_communicator: Ingot needs NCCL 2.14 or later, but version ", version,
                                " is loaded");
    check_nccl(settled_state(comm), "nccl_communicator");
    check_nccl(ncclCommUserRank(comm, &rank), "nccl_communicator");
    check_nccl(ncclCommCount(comm, &size), "nccl_communicator");
    check_nccl(ncclCommCuDevice(comm, &device), "nccl_communicator");
    if (size > 1 && version < NCCL_VERSION(2, 23, 0)) open_pools_to_local_ranks(device);
    watch_ = nccl_watches::add(comm, device, size);
  }

  int rank = 0;
  int size = 1;
  int device = 0;

  void check_usable(const char* operation) const {
    if (!watch_) fail<value_error>(operation, ": this communicator was moved from");
    watch_->check(operation);
  }

  void admit(const char* operation, int place) const {
    if (place != device)
      fail<device_error>(operation, ": the array is on device ", place, " and the communicator on device ", device);
    if (const recording* capture = this_thread().capture; capture != nullptr && capture->is_loop_body) {
      fail<device_error>(operation,
                         ": CUDA does not allow NCCL's events and host functions in a while_loop on the GPU; capture "
                         "the loop's body, and launch that graph from a while_loop outside the capture");
    }
  }

  template <class T, class Compiler>
  void admit_reduction(reduce_op op) const {
    if (is_complex<T> && op != reduce_op::sum) fail<value_error>("all_reduce: NCCL can only add complex numbers");
    if (recodes_on_host && needs_keys<T>(op) && submission(device).capturing())
      fail<device_error>("all_reduce: without nvcc, a min or max of floats cannot be captured; move it to a .cu file");
  }

  void agree(const char* operation, const std::string& call, bool waits = false) const {
    watch_->agree(operation, call, waits || submission(device).capturing());
  }
  void refuse(const char* operation) const { watch_->refuse(operation, rank); }

  const std::shared_ptr<nccl_watch>& watch() const { return watch_; }

  void abort() const {
    if (watch_) watch_->abort();
  }

  template <class T, class Compiler>
  void all_reduce(const message& values, reduce_op op) const {
    if constexpr (is_floating<T> && !is_float8<T>) {
      if (needs_keys<T>(op)) return reduce_as_keys<float_keys<T>, Compiler>(values, op);
    }
    reduce<T>(values, op);
  }

  /// Rank `r` holds the bytes from `bounds[r]` to `bounds[r + 1]`.
  void all_gather(const message& whole, const std::vector<std::size_t>& bounds) const {
    const std::size_t longest = bounds[1];
    bool even = true;
    for (std::size_t r = 0; r < bounds.size(); ++r) even = even && bounds[r] == r * longest;
    in_group("all_gather", {whole.use(true)}, [&](cudaStream_t stream) {
      if (even) {
        const char* own = whole.data + bounds[static_cast<std::size_t>(rank)];
        return ncclAllGather(own, whole.data, longest, ncclUint8, comm_, stream);
      }
      ncclResult_t status = ncclSuccess;
      for (std::size_t r = 0; r + 1 < bounds.size() && status == ncclSuccess; ++r) {
        char* part = whole.data + bounds[r];
        status = ncclBroadcast(part, part, bounds[r + 1] - bounds[r], ncclUint8, static_cast<int>(r), comm_, stream);
      }
      return status;
    });
  }

  void broadcast(const message& values, int root) const {
    in_group("broadcast", {values.use(rank != root)}, [&](cudaStream_t stream) {
      return ncclBroadcast(values.data, values.data, values.bytes, ncclUint8, root, comm_, stream);
    });
  }

  void exchange(std::initializer_list<halo_shift> shifts) const {
    std::vector<access> uses;
    for (const halo_shift& shift : shifts) {
      if (shift.to != halo_shift::nobody) uses.push_back(shift.sent.use(false));
      if (shift.from != halo_shift::nobody) uses.push_back(shift.received.use(true));
    }
    in_group("exchange_halos", uses, [&](cudaStream_t stream) {
      ncclResult_t status = ncclSuccess;
      for (const auto& [sent, to, received, from] : shifts) {
        if (status == ncclSuccess && to != halo_shift::nobody)
          status = ncclSend(sent.data, sent.bytes, ncclUint8, to, comm_, stream);
        if (status == ncclSuccess && from != halo_shift::nobody)
          status = ncclRecv(received.data, received.bytes, ncclUint8, from, comm_, stream);
      }
      return status;
    });
  }

  /// Two ranks list the parcels between them in the same order.
  void trade(const char* operation, const std::vector<parcel>& parcels) const {
    std::vector<access> uses;
    uses.reserve(parcels.size());
    for (const parcel& one : parcels) uses.push_back(one.bytes.use(one.incoming));
    in_group(operation, uses, [&](cudaStream_t stream) {
      ncclResult_t status = ncclSuccess;
      for (const auto& [own, peer, incoming] : parcels) {
        if (status != ncclSuccess) break;
        status = incoming ? ncclRecv(own.data, own.bytes, ncclUint8, peer, comm_, stream)
                          : ncclSend(own.data, own.bytes, ncclUint8, peer, comm_, stream);
      }
      return status;
    });
  }

 private:
  template <class T>
  bool needs_keys(reduce_op op) const {
    return is_floating<T> && size > 1 && (op == reduce_op::min || op == reduce_op::max);
  }

  template <class T>
  void reduce(const message& values, reduce_op op) const {
    constexpr bool logical = std::is_same_v<T, bool>;  // A sum or product of true bytes can wrap to 0.
    constexpr ncclRedOp_t ops[] = {logical ? ncclMax : ncclSum, logical ? ncclMin : ncclProd, ncclMin, ncclMax};
    in_group("all_reduce", {values.use(true)}, [&](cudaStream_t stream) {
      return ncclAllReduce(values.data, values.data, values.bytes / sizeof(real_t<T>), nccl_type<T>(),
                           ops[static_cast<int>(op)], comm_, stream);
    });
  }

  template <class Keys, class Compiler>
  void reduce_as_keys(const message& floats, reduce_op op) const {
    using bits = typename Keys::bits;
    using key = typename Keys::key;
    const shape<1> count{floats.bytes / sizeof(bits)};
    const strided<bits, 1> values{floats.memory->shared_from_this(), reinterpret_cast<bits*>(floats.data), count, {1}};
    strided<key, 1> keys;
    if constexpr (std::is_same_v<key, bits>) {
      keys = values;
    } else {
      keys = strided<key, 1>::allocate(count, device);
    }
    detail::recode<Keys>(values, keys, op == reduce_op::min ? recoding::to_min_keys : recoding::to_max_keys);
    reduce<key>({keys.owner.get(), reinterpret_cast<char*>(keys.data), keys.bytes_for(count)}, op);
    detail::recode<Keys>(values, keys, recoding::from_keys);
  }

  /// Queues NCCL calls as one statement.
  template <class Calls>
  void in_group(const char* operation, const std::vector<access>& uses, const Calls& calls) const {
    [[maybe_unused]] const profiler_range name("ingot ", operation);
    submission queue(device);
    queue.run(uses, [&](cudaStream_t stream) {
      check_nccl(ncclGroupStart(), operation);
      const ncclResult_t queued = calls(stream);
      const ncclResult_t ended = ncclGroupEnd();
      watch_->check(operation, queued != ncclSuccess ? queued : ended);  // Waits for a non-blocking one to queue it.
      watch_->follow(stream, queue.capturing());
    });
  }

  ncclComm_t comm_;
  std::shared_ptr<void> owner_;
  std::shared_ptr<nccl_watch> watch_;
};

}  // namespace ingot::inline INGOT_ABI::detail
