// Runs the kernels of `iterate` on host arrays, with fibers for threads.
#pragma once

#include <ingot/stencil.hpp>
#include <set>

#include "support/fibers.hpp"

namespace test {

class emulated_block {
 public:
  ingot::index_t number;
  int thread;
  meeting *block, *warp;
  int lanes;

  void barrier() const { block->attend(thread); }
  template <class T, int Count>
  void from_left(T (&values)[Count]) const {
    if (!warp->attend(thread % lanes, values)) return;
    for (int lane = lanes - 1; lane > 0; --lane) std::copy_n(brought<T>(lane - 1), Count, brought<T>(lane));
  }
  template <class T, int Count>
  void from_right(T (&values)[Count]) const {
    if (!warp->attend(thread % lanes, values)) return;
    for (int lane = 0; lane + 1 < lanes; ++lane) std::copy_n(brought<T>(lane + 1), Count, brought<T>(lane));
  }

 private:
  template <class T>
  T* brought(int lane) const {
    return static_cast<T*>(warp->brought()[static_cast<std::size_t>(lane)]);
  }
};

/// A GPU with `Side` x `Side` threads in a block, and twice `Side` in a warp.
template <int Side, int SharedBytes = ingot::detail::step_tuning{}.shared_bytes>
struct emulated_machine {
  static constexpr bool on_device = false;
  static constexpr ingot::detail::step_tuning tuning{
      .side = Side, .shared_bytes = SharedBytes, .most_waste = 1000, .least_sweep = 0, .least_planes = 2};
  using backend = ingot::detail::host_backend;
  using spare_backend = void;

  static inline ingot::index_t size = 1;
  static inline std::set<int> cells_of_threads;  // In the kernels that have run.

  template <class Job>
  static ingot::index_t multiprocessors(const Job&) {
    return size;
  }

  template <class Rule, class Shape, class Job, class Next>
  static void launch(Job&, ingot::index_t blocks, ingot::index_t count, const Next& next) {
    constexpr int lanes = 2 * Side;
    constexpr int shared_bytes = ingot::detail::tile_thread<Rule, Shape, emulated_block, false>::shared_bytes;
    cells_of_threads.insert(Shape::rows * Shape::columns);
    for (ingot::index_t k = 0; k < count; ++k) {
      const auto& arguments = next(k);
      for (ingot::index_t number = 0; number < blocks; ++number) {
        std::vector<char> shared(shared_bytes, '\x7F');
        meeting block(Shape::threads);
        std::vector<meeting> warps(Shape::threads / lanes, meeting(lanes));
        fibers::all().run(Shape::threads, (k + number) % 2 != 0, [&](int thread) {
          const emulated_block own{number, thread, &block, warps.data() + thread / lanes, lanes};
          ingot::detail::run_steps<Rule, Shape>(arguments, own, shared.data());
        });
      }
    }
  }

  template <class... D, class X>
  static void iterate(ingot::index_t steps, ingot::detail::output_list<D...> destinations, const X& x,
                      ingot::detail::dry_run* dry = nullptr) {
    ingot::detail::iterate_on<emulated_machine>(steps, dry, destinations, ingot::detail::indices_below<sizeof...(D)>{},
                                                x);
  }
};

}  // namespace test
