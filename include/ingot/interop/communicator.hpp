// Collectives on arrays and views, whatever carries the bytes. ingot/mpi.hpp and ingot/nccl.hpp supply a transport.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "../array/transfer.hpp"
#include "../runtime/pinned.hpp"
#include "../runtime/stream.hpp"
#include "../runtime/submission.hpp"
#include "ballot.hpp"

namespace ingot::inline INGOT_ABI {

/// MPI or NCCL reported a failure, another rank could not take part in a collective, or the ranks' calls differ.
struct INGOT_PROCESS_WIDE communication_error : error {
  using error::error;
};

/// How `all_reduce` combines the ranks' values. On `bool`, `sum` and `max` mean "any", `prod` and `min` "all".
enum class reduce_op { sum, prod, min, max };

/// Whether the first and the last rank are neighbours.
enum class boundary { open, periodic };

/// The indices `[start, start + count)`.
struct index_range {
  index_t start;
  index_t count;
};

namespace detail {

class rank_group;

/// Contiguous bytes in a transport's own kind of memory.
struct message {
  buffer* memory;
  char* data;
  std::size_t bytes;

  access use(bool write) const {
    const auto begin = reinterpret_cast<index_t>(data);
    return {memory, {begin, begin + static_cast<index_t>(bytes)}, write};
  }
};

/// Bytes for one other rank, or room for bytes from it.
struct parcel {
  message bytes;
  int peer;
  bool incoming;
};

/// Where the share of rank `r` starts, when some ranks share `n` items.
inline index_t share_start(index_t n, int r, int ranks) { return n / ranks * r + smallest<index_t>(r, n % ranks); }

/// One direction of a halo exchange.
struct halo_shift {
  static constexpr int nobody = -1;

  message sent;
  int to;
  message received;
  int from;
};

/// The elements of an array or view where a transport can reach them: in place if it can, and otherwise in a temporary.
/// `Compiler` keeps nvcc's copies, which can launch kernels, apart from the host compiler's.
template <class T, int N, class Space, class Reachable, class Compiler>
class staging {
 public:
  staging(const char* operation, const strided<T, N>& home, bool wanted = true) : home_(home) {
    if (N == 0 && !home.owner) fail<value_error>(operation, ": a rank-0 operand is empty or was moved from");
    if (detail::overlaps_itself(home))
      fail<value_error>(operation, ": the destination overlaps itself; write to a view of distinct elements");
    if (!wanted || home.extents.elements() == 0) return;
    if constexpr (std::is_same_v<Space, Reachable>) {
      near_ = home.contiguous() ? home : strided<T, N>::allocate(home.extents, home.device());
    } else {
      forbid_capture_on(home.device(), operation);
      near_ = strided<T, N>::over(std::make_shared<pinned_buffer>(home.bytes_for(home.extents)), home.extents);
    }
  }

  bool empty() const { return !near_.owner; }
  basic_view<T, N, Reachable> values() const { return detail::as_view_in<Reachable>(near_); }

  message bytes() const {
    return {near_.owner.get(), reinterpret_cast<char*>(near_.data), empty() ? 0 : near_.bytes_for(near_.extents)};
  }

  bool is_temporary() const { return !empty() && near_.data != home_.data; }

  void load() const {
    if (is_temporary()) ingot::copy(values(), detail::as_view_in<Space>(home_));
  }
  void store() const {
    if (is_temporary()) {
      ingot::copy(detail::as_view_in<Space>(home_), values());
    } else if (!empty()) {
      home_.note_written();  // By the transport.
    }
  }

  /// Waits for the copies into host memory. That reports a device's faults, while the other ranks can still be told.
  void await() const {
    if constexpr (std::is_same_v<Reachable, host_space>) near_.expose(true);
  }

 private:
  strided<T, N> home_;
  strided<T, N> near_;
};

/// Every rank makes the same calls in the same order, with the same shapes and element types. Where the calls differ,
/// or one rank throws, the others throw `communication_error`. Arrays are split along their first axis; pass a
/// transposed view for another.
template <class Transport>
class communicator {
  using reachable = typename Transport::space;

  template <class X, class Compiler>
  using staged = staging<value_of<X>, rank_of<X>, space_of<X>, reachable, Compiler>;

 public:
  /// This process's `rank`, from 0, and the number of ranks as `size`.
  int rank() const { return transport_.rank; }
  int size() const { return transport_.size; }

  /// This rank's share of `n` items. The shares are consecutive, and the first `n % size()` have one more.
  index_range local_range(index_t n) const {
    if (n < 0) fail<value_error>("local_range: there cannot be ", n, " items");
    return {share_start(n, rank()), share_start(n, rank() + 1) - share_start(n, rank())};
  }

  /// The same share, to index an array or an expression with.
  slice local_slice(index_t n) const {
    const auto [start, count] = local_range(n);
    return {start, start + count};
  }

  /// Combines the ranks' values element by element into `destination`, which may be `source`.
  template <expression D, expression E, class Compiler = this_compiler>
  void all_reduce(D&& destination, E&& source, reduce_op op = reduce_op::sum) const {
    using T = value_of<D>;
    static_assert(detail::check_numbers<T>());
    const auto [stage, values] = on_every_rank("all_reduce", [&] {
      check_destination<D>("all_reduce", destination);
      if (is_complex<T> && (op == reduce_op::min || op == reduce_op::max))
        fail<value_error>("all_reduce: complex numbers have no minimum or maximum; reduce their parts");
      transport_.template admit_reduction<T, Compiler>(op);
      if (!detail::broadcasts_to(source.shape(), destination.shape())) {
        fail<shape_error>("all_reduce: shape ", source.shape(), " does not broadcast to the destination's shape ",
                          destination.shape());
      }
      std::pair made(staged<D, Compiler>("all_reduce", internals::ref(destination)),
                     ready_for<D, Compiler>(std::forward<E>(source)));
      if (made.first.is_temporary()) ingot::copy(made.first.values(), made.second);
      made.first.await();
      return made;
    });
    constexpr const char* names[] = {"sum", "prod", "min", "max"};
    agree<T>("all_reduce", destination.shape(), " by ", names[static_cast<int>(op)]);
    if (stage.empty()) return;
    if (!stage.is_temporary()) ingot::copy(stage.values(), values);
    transport_.template all_reduce<T, Compiler>(stage.bytes(), op);
    stage.store();
  }

  /// The same into a new array, where `source` lives.
  template <expression E, class Compiler = this_compiler>
  [[nodiscard]] auto all_reduce(E&& source, reduce_op op = reduce_op::sum) const {
    const auto values = on_every_rank("all_reduce", [&] {
      auto dense = detail::dense(source);
      if constexpr (stored<E>) {
        if (dense.owner && dense.owner == internals::ref(source).owner) return detail::duplicate(dense, dense.device());
      }
      return dense;
    });
    auto result = detail::as_array<std::conditional_t<on_device_side<E>, device_space, host_space>>(values);
    all_reduce(result, result, op);
    return result;
  }

  /// Fills `whole` on every rank from the ranks' parts, each the rows `local_slice(whole.extent(0))`.
  template <expression D, expression E, class Compiler = this_compiler>
  void all_gather(D&& whole, E&& part) const {
    static_assert(rank_of<D> > 0 && rank_of<D> == rank_of<E>, "Ingot: all_gather joins parts along their first axis");
    const index_t rows = whole.extent(0);
    const auto [stage, values] = on_every_rank("all_gather", [&] {
      check_destination<D>("all_gather", whole);
      auto expected = whole.shape();
      expected[0] = local_range(rows).count;
      if (part.shape() != expected) {
        fail<shape_error>("all_gather: the part of rank ", rank(), " has shape ", part.shape(), ", but its share of ",
                          whole.shape(), " is ", expected, "; split with local_slice");
      }
      std::pair made(staged<D, Compiler>("all_gather", internals::ref(whole)),
                     ready_for<D, Compiler>(std::forward<E>(part)));
      if (made.first.is_temporary()) ingot::copy(made.first.values()(local_slice(rows)), made.second);
      made.first.await();
      return made;
    });
    agree<value_of<D>>("all_gather", whole.shape());
    if (stage.empty()) return;
    if (!stage.is_temporary()) ingot::copy(stage.values()(local_slice(rows)), values);
    const std::size_t row_bytes = stage.bytes().bytes / static_cast<std::size_t>(rows);
    std::vector<std::size_t> bounds;
    for (int r = 0; r <= size(); ++r) bounds.push_back(static_cast<std::size_t>(share_start(rows, r)) * row_bytes);
    transport_.all_gather(stage.bytes(), bounds);
    stage.store();
  }

  /// Overwrites `x` with what it holds on rank `root`.
  template <expression D, class Compiler = this_compiler>
  void broadcast(D&& x, int root = 0) const {
    const auto stage = on_every_rank("broadcast", [&] {
      check_destination<D>("broadcast", x);
      if (root < 0 || root >= size())
        fail<value_error>("broadcast: there is no rank ", root, "; the ranks are 0 to ", size() - 1);
      staged<D, Compiler> made("broadcast", internals::ref(x));
      if (rank() == root) made.load();
      made.await();
      return made;
    });
    agree<value_of<D>>("broadcast", x.shape(), " from rank ", root);
    if (stage.empty()) return;
    transport_.broadcast(stage.bytes(), root);
    if (rank() != root) stage.store();
  }

  /// Fills the first and last `width` rows of `x` with the nearest inner rows of the ranks before and after this one.
  /// The ranks may differ in their number of rows. With an open boundary the two outermost halos stay as they are.
  template <expression D, class Compiler = this_compiler>
  void exchange_halos(D&& x, index_t width = 1, boundary ends = boundary::open) const {
    static_assert(rank_of<D> > 0, "Ingot: exchange_halos needs an axis to exchange along");
    const index_t rows = x.extent(0);
    const int before = neighbour(-1, ends);
    const int after = neighbour(1, ends);
    const auto band = [&](index_t first, int partner) {
      const auto rows_of_x = x(slice(first, first + width));
      return staged<D, Compiler>("exchange_halos", internals::ref(rows_of_x), partner != halo_shift::nobody);
    };
    const auto [first_edge, last_edge, first_halo, last_halo] = on_every_rank("exchange_halos", [&] {
      check_destination<D>("exchange_halos", x);
      if (width < 0) fail<value_error>("exchange_halos: a halo cannot have ", width, " rows");
      if (width > rows / 3) {
        fail<shape_error>("exchange_halos: shape ", x.shape(), " has no room for two halos and an inside of ", width,
                          " rows each");
      }
      std::array bands{band(width, before), band(rows - 2 * width, after), band(0, before), band(rows - width, after)};
      bands[0].load();
      bands[1].load();
      for (const auto& one : bands) one.await();
      return bands;
    });
    auto halo = x.shape();
    halo[0] = width;
    agree<value_of<D>>("exchange_halos", halo, ends == boundary::periodic ? ", periodic" : ", open");
    if (halo.elements() == 0) return;
    transport_.exchange({{first_edge.bytes(), before, last_halo.bytes(), after},
                         {last_edge.bytes(), after, first_halo.bytes(), before}});
    first_halo.store();
    last_halo.store();
  }

 protected:
  explicit communicator(Transport transport) : transport_(std::move(transport)) {}

  Transport transport_;

 private:
  friend class rank_group;
  // What its distributed arrays share, once it or a copy of it has one.
  std::shared_ptr<std::shared_ptr<rank_group>> group_ = std::make_shared<std::shared_ptr<rank_group>>();

  /// Runs what may throw on one rank alone, and writes to no array of the caller's. If it throws, the others learn of
  /// that in `agree`.
  template <class Prepare>
  auto on_every_rank(const char* operation, const Prepare& prepare) const {
    transport_.check_usable(operation);
    try {
      return prepare();
    } catch (...) {
      quietly([&] { transport_.refuse(operation); });
      throw;
    }
  }

  template <class T, int N, class... Details>
  void agree(const char* operation, const shape<N>& extents, Details... details) const {
    if (size() > 1)
      transport_.agree(operation, detail::text(operation, " of ", type_name<T>(), " ", extents, details...));
  }

  /// A source's values in a form that cannot fail on its way into a `D`, as an expression with a bad index could.
  template <class D, class Compiler, class E>
  static auto ready_for(E&& source) {
    if constexpr (on_device_side<E> && !on_device_side<D>) {
      return ingot::to_host(std::forward<E>(source));
    } else if constexpr (stored<E>) {
      return detail::as_view_in<space_of<E>>(detail::node_of(source).ref);
    } else if constexpr (std::is_same_v<space_of<E>, any_space>) {
      return source;
    } else {
      return ingot::eval(std::forward<E>(source));
    }
  }

  template <class D>
  void check_destination(const char* operation, const std::remove_reference_t<D>& x) const {
    static_assert(stored<D>, "Ingot: a lazy expression is read-only; assign to an array or a view");
    static_assert(!std::is_const_v<element_of<D>>,
                  "Ingot: the destination is read-only: a const array, or a view of const elements");
    static_assert(on_device_side<D> || std::is_same_v<reachable, host_space>,
                  "Ingot: NCCL carries device arrays only; use to_device, or MPI");
    if (x.size() != 0) transport_.admit(operation, x.device());
  }

  index_t share_start(index_t n, int r) const { return detail::share_start(n, r, size()); }

  int neighbour(int step, boundary ends) const {
    const int other = rank() + step;
    if (ends == boundary::periodic) return (other + size()) % size();
    return other >= 0 && other < size() ? other : halo_shift::nobody;
  }
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
