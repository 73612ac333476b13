// One call of an algorithm: where it runs, the memory that it touches, and the steps that it queues.
#pragma once

#include "../array/transfer.hpp"
#include "../expr/generators.hpp"
#include "iterator.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int algorithm_threads = 256;

#ifdef __CUDACC__
__device__ __forceinline__ index_t thread_number() { return index_t{blockIdx.x} * algorithm_threads + threadIdx.x; }
__device__ __forceinline__ index_t thread_count() { return index_t{gridDim.x} * algorithm_threads; }

// A pragma, since the attribute would be an error for an action that holds a type of internal linkage.
#pragma GCC visibility push(hidden)
template <class Action>
__global__ void __launch_bounds__(algorithm_threads)
    for_each_kernel(index_t count, const __grid_constant__ Action action) {
  for (index_t i = thread_number(); i < count; i += thread_count()) action(i);
}
#pragma GCC visibility pop
#endif

template <class Backend>
class job {
 public:
  using space = typename Backend::space;
  static constexpr bool on_device = Backend::on_device;

  /// Runs where the operands' arrays are. Two devices throw.
  template <class... X>
  explicit job(const X&... operands) : run_(host_device) {
    (note_operand(operands), ...);
    if (run_.device == host_device) run_.device = detail::default_device<space>();
  }
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  int device() const { return run_.device; }

  /// A reader of an operand. An array needs no lowering, and a scheme, whose stages one reader would repeat, is stored.
  template <expression E>
  auto reader(const E& e) {
    if constexpr (owning<E>) {
      return pointer_reader<value_of<E>>{use(detail::node_of(e).ref, false)};
    } else if constexpr (is_scheme<typename E::node_type::graph>) {
      return pointer_reader<value_of<E>>{dense(e).data};
    } else {
      return expression_reader<function_for<E>, rank_of<E>>{function(e), unraveller<rank_of<E>>(e.shape())};
    }
  }

  template <class E, class Store = reader_step>
  using function_for =
      bound_function<compute_t<value_of<E>>, reader_program<Backend, typename E::node_type::graph, Store>>;

  /// An operand as a function of a position. Any reductions in it are evaluated now.
  template <expression E>
  function_for<E> function(const E& e) {
    function_for<E> made;
    bind(made, e, 0, 0);
    return made;
  }

  /// Makes a function that of an operand, as `bind_reader` describes.
  template <class Function, expression E>
  bool bind(Function& made, const E& e, index_t spacing, index_t longest_loop) {
    static_assert(!space_facts<space_of<E>>::shared, "Ingot: algorithms do not read distributed arrays");
    using program = typename Function::program;
    access_list accesses;
    const bool bound = bind_reader(run_, detail::compiled<Backend, typename program::statement>(), program::view,
                                   detail::tape_of(detail::node_in(e)).words, e.shape().data(), spacing,
                                   made.arguments.bytes, accesses, longest_loop);
    for (const access& read : accesses) note(read);
    return bound;
  }

  /// Orders the steps to come after other uses of some elements, and keeps those alive.
  template <class T, int N>
  T* use(const strided<T, N>& elements, bool write) {
    note({elements.owner.get(), elements.span(), write});
    return elements.data;
  }

  /// The same for some bytes.
  void note(const access& next) {
    if (next.memory == nullptr || next.bytes.empty()) return;
    if (!on_device && next.memory->ordered) hand_to_caller(next);
    run_.keep(*next.memory);
    accesses_.add() = next;
  }

  /// An operand's values as `T`s in memory: where they are, if `serves` accepts their layout, and otherwise in a
  /// row-major temporary. It must accept a row-major one.
  template <class T, expression E, class Serves>
  strided<T, rank_of<E>> in_memory(const E& e, [[maybe_unused]] const Serves& serves) {
    constexpr bool may_serve = stored<E> && std::is_same_v<value_of<E>, T>;
    strided<T, rank_of<E>> values;
    if constexpr (may_serve) values = detail::node_of(e).ref;
    if constexpr (!may_serve || !owning<E>) {
      if (!may_serve || !serves(values)) {
        values = values.allocate(e.shape(), device());
        ingot::assign(detail::as_view_in<space>(values), e);
      }
    }
    use(values, false);
    return values;
  }

  /// An operand's values in row-major order.
  template <expression E>
  strided<value_of<E>, rank_of<E>> dense(const E& e) {
    return in_memory<value_of<E>>(e, [](const auto& values) { return values.contiguous(); });
  }

  /// New memory that the steps will write.
  template <class T, int N>
  strided<T, N> fresh(const shape<N>& extents) {
    const auto made = strided<T, N>::allocate(extents, device());
    use(made, true);
    return made;
  }
  template <class T>
  T* temporary(index_t count) {
    buffer* made = run_.temporary(static_cast<index_t>(strided<T, 1>().bytes_for(shape{count})), "", "");
    note({made, made->whole(), true});
    return static_cast<T*>(made->data);
  }
  template <class T, int N>
  strided<T, N> zeroed(const shape<N>& extents) {
    const auto made = fresh<T>(extents);
    const std::size_t bytes = made.bytes_for(extents);
    if (bytes == 0) return made;
    if constexpr (on_device) {
      enqueue([&](cudaStream_t stream) { check(cudaMemsetAsync(made.data, 0, bytes, stream), "cudaMemsetAsync"); });
    } else {
      std::memset(static_cast<void*>(made.data), 0, bytes);
    }
    return made;
  }

  /// Whether a read noted so far may fall among some bytes.
  bool reads(byte_range bytes) const {
    for (const access& known : accesses_) {
      if (!known.write && known.bytes.meets(bytes)) return true;
    }
    return false;
  }

  /// Calls `step(stream)` with the device current, ordered as a statement that makes every access noted so far.
  template <class Step>
  void enqueue(const Step& step) {
    queue_in_order(device(), {accesses_.begin(), accesses_.end()}, step);
  }

  /// Leaves the accesses to work that the caller will queue.
  void hand_over() {
    for (const access& known : accesses_) hand_to_caller(known);
  }

  /// Calls `action(i)` for each `i` below `count`, in any order.
  template <class Action>
  void for_each(index_t count, const Action& action) {
    if constexpr (on_device) {
#ifdef __CUDACC__
      constexpr index_t most_blocks = index_t{1} << 30;
      launch(for_each_kernel<Action>, smallest(divide_up(count, algorithm_threads), most_blocks), 0, count, action);
#endif
    } else {
      for (index_t i = 0; i < count; ++i) action(i);
    }
  }

  /// Queues a kernel with blocks of `algorithm_threads`.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), index_t blocks, index_t shared_bytes,
              std::type_identity_t<Parameters>... arguments) {
    if (blocks == 0) return;
    void* addresses[] = {static_cast<void*>(&arguments)...};
    const launch_shape shape{blocks, algorithm_threads, 1, static_cast<int>(shared_bytes)};
    enqueue([&](cudaStream_t stream) {
      Backend::launch(reinterpret_cast<const void*>(kernel), shape, false, addresses, stream);
    });
  }

  /// Those that the current stream may use.
  index_t multiprocessors() const { return multiprocessors_on(device()); }

  /// Refuses a capture, for an operation that will have to wait.
  void will_wait([[maybe_unused]] const char* operation) const {
    if constexpr (on_device) forbid_capture_on(device(), operation);
  }

  /// Where a step reports a bad index.
  index_fault* fault_note() { return run_.fault_note(); }

  /// On the host, reads some values once, so that a bad index among them throws before anything is written.
  template <class Reader>
  void rehearse([[maybe_unused]] const Reader& reader, [[maybe_unused]] index_t count) {
    if constexpr (!on_device) {
      for (index_t i = 0; i < count && run_.fault != nullptr; ++i) static_cast<void>(reader(i));
      finish();
    }
  }

  /// Throws `index_error` if a step on the host met a bad index. On a device, the next wait does.
  void finish() { run_.host_fault.report(); }

  template <class T, int N>
  array_in<T, N, space> finish(strided<T, N> result) {
    finish();
    return detail::as_array<space>(std::move(result));
  }

 private:
  template <class X>
  void note_operand([[maybe_unused]] const X& x) {
    if constexpr (expression<X>) detail::find_device(internals::node(x), run_.device);
  }

  statement run_;
  access_list accesses_;
};

template <class X>
using operand_space = typename source_traits<std::remove_cvref_t<X>>::space;

/// The job for some operands. With no array among them it runs on the current device, as `eval` does.
template <class... X>
using job_for = job<typename backend_in<typename common_space<operand_space<X>...>::type>::type>;

/// An operand as an expression. A host scalar becomes a `T` of rank 0.
template <class T, class X>
decltype(auto) as_operand(const X& x) {
  if constexpr (expression<X>) {
    return (x);
  } else {
    return ingot::full<T>(x);
  }
}

/// A row-major array seen as `outer` by `length` by `inner` elements. A *line* is `length` of them along the middle.
struct lines {
  index_t outer = 1, length = 1, inner = 1;

  template <int N>
  static lines along(int which, const shape<N>& extents) {
    lines out;
    for (int a = 0; a < N; ++a) (a < which ? out.outer : a == which ? out.length : out.inner) *= extents[a];
    return out;
  }

  INGOT_INLINE index_t count() const { return outer * inner; }
  INGOT_INLINE index_t elements() const { return count() * length; }
  /// The position of element `k` of a line.
  INGOT_INLINE index_t position(index_t line, index_t k) const {
    return inner == 1 ? line * length + k : (line / inner * length + k) * inner + line % inner;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
