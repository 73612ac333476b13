// The ranks of a communicator as distributed arrays see them, whatever carries the bytes.
#pragma once

#include "../interop/communicator.hpp"
#include "plans.hpp"
#include "scratch.hpp"

namespace ingot::inline INGOT_ABI {

/// A statement that distributed arrays cannot run. Every rank throws it, and none has written anything.
struct INGOT_PROCESS_WIDE distribution_error : error {
  using error::error;
};

namespace detail {

/// What keeps the other ranks from waiting for one that an exception takes away. It lives as long as the group.
template <class Transport>
class watchdog_for {
 public:
  explicit watchdog_for(const Transport&) {}
};

class rank_group {
 public:
  rank_group(int own, int count) : rank(own), size(count) {}
  rank_group(const rank_group&) = delete;
  rank_group& operator=(const rank_group&) = delete;
  virtual ~rank_group() = default;

  /// The one group of a communicator. Every rank calls it.
  template <class Transport>
  static std::shared_ptr<rank_group> of(const communicator<Transport>& world);

  int rank, size;
  index_t parcels_received = 0, bytes_received = 0;  // Not what is gathered.
#ifdef INGOT_CHECK_RANKS
  bool compares_statements = true;
#else
  bool compares_statements = false;
#endif
  plan_cache plans;
  scratch_pool scratch;

  row_range share(index_t rows, int r) const { return {share_start(rows, r, size), share_start(rows, r + 1, size)}; }

  int owner(index_t rows, index_t row) const {
    const index_t least = rows / size, longer = rows % size, in_longer = longer * (least + 1);
    return static_cast<int>(row < in_longer ? row / (least + 1) : longer + (row - in_longer) / least);
  }

  /// Runs what may throw on one rank alone, before any bytes move to or from a device. If it throws on any rank, or
  /// the ranks' `call`s differ, the others throw `communication_error`. NCCL may tell them later, unless it `waits`.
  void together(const char* operation, const std::string& call, int place, callback<> prepare, bool waits = false) {
    if (size == 1) return prepare();
    check_usable(operation);
    try {
      admit(operation, place);
      prepare();
    } catch (...) {
      quietly([&] { refuse(operation); });
      throw;
    }
    agree(operation, call, waits);
  }

  /// The same for work outside the streams, such as on a file. It returns only once every rank has done its part.
  void in_lockstep(const char* operation, callback<> step) { together(operation, operation, device(), step, true); }

  /// Two ranks list the parcels between them in the same order.
  void trade(const char* operation, const std::vector<parcel>& parcels) {
    if (parcels.empty()) return;
    carry(operation, parcels);
    for (const parcel& one : parcels) {
      if (one.incoming) ++parcels_received, bytes_received += static_cast<index_t>(one.bytes.bytes);
    }
  }

  /// The only device whose memory it carries, or `host_device` if it carries any.
  virtual int device() const = 0;

  /// Rank `r` holds the bytes from `bounds[r]` to `bounds[r + 1]`.
  virtual void all_gather(const message& whole, const std::vector<std::size_t>& bounds) = 0;

 private:
  virtual void check_usable(const char* operation) = 0;
  virtual void admit(const char* operation, int place) = 0;
  virtual void agree(const char* operation, const std::string& call, bool waits) = 0;
  virtual void refuse(const char* operation) = 0;
  virtual void carry(const char* operation, const std::vector<parcel>& parcels) = 0;
};

/// A transport of host memory carries a device's bytes through page-locked memory.
template <class Transport>
class group_over final : public rank_group {
  static constexpr bool of_host = std::is_same_v<typename Transport::space, host_space>;

 public:
  explicit group_over(const Transport& transport)
      : rank_group(transport.rank, transport.size), transport_(transport), watchdog_(transport) {}

  int device() const override {
    if constexpr (of_host) {
      return host_device;
    } else {
      return transport_.device;
    }
  }

  void all_gather(const message& whole, const std::vector<std::size_t>& bounds) override {
    if (size == 1 || whole.bytes == 0) return;
    if (!is_out_of_reach(whole)) return transport_.all_gather(whole, bounds);
    pinned_buffer room(whole.bytes);
    const std::size_t own = bounds[static_cast<std::size_t>(rank)], end = bounds[static_cast<std::size_t>(rank) + 1];
    char* near = static_cast<char*>(room.data);
    if (own != end) stage({&room, near + own, end - own}, {whole.memory, whole.data + own, end - own});
    transport_.all_gather({&room, near, whole.bytes}, bounds);
    stage(whole, {&room, near, whole.bytes});
  }

 private:
  static bool is_out_of_reach(const message& bytes) { return of_host && bytes.memory->device != host_device; }

  /// Copies to or from page-locked memory. Unlike `copy_bytes` it counts as no write, since a halo changes no value.
  static void stage(const message& to, const message& from) {
    const access uses[] = {to.use(true), from.use(false)};
    queue_in_order(largest(to.memory->device, from.memory->device), uses, [&](cudaStream_t stream) {
      check(cudaMemcpyAsync(to.data, from.data, to.bytes, cudaMemcpyDefault, stream), "a distributed statement");
    });
  }

  void check_usable(const char* operation) override { transport_.check_usable(operation); }
  void agree(const char* operation, const std::string& call, bool waits) override {
    transport_.agree(operation, call, waits);
  }
  void refuse(const char* operation) override { transport_.refuse(operation); }

  void admit(const char* operation, int place) override {
    transport_.admit(operation, place);
    if (of_host) forbid_capture_on(place, operation);
  }

  void carry(const char* operation, const std::vector<parcel>& parcels) override {
    if (!is_out_of_reach(parcels[0].bytes)) return transport_.trade(operation, parcels);
    std::vector<std::shared_ptr<buffer>> rooms;
    std::vector<parcel> near;
    for (const auto& [far, peer, incoming] : parcels) {
      buffer& room = *rooms.emplace_back(allocate_pinned(far.bytes));
      near.push_back({{&room, static_cast<char*>(room.data), far.bytes}, peer, incoming});
      if (!incoming) stage(near.back().bytes, far);
    }
    transport_.trade(operation, near);
    for (std::size_t k = 0; k < parcels.size(); ++k) {
      if (parcels[k].incoming) stage(parcels[k].bytes, near[k].bytes);
    }
  }

  Transport transport_;
  watchdog_for<Transport> watchdog_;
};

template <class Transport>
std::shared_ptr<rank_group> rank_group::of(const communicator<Transport>& world) {
  world.transport_.check_usable("distributed array");
  if (!*world.group_) *world.group_ = std::make_shared<group_over<Transport>>(world.transport_);
  return *world.group_;
}

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
