// The GPU back end: a statement's kernels, and the calls that plan and queue them.
#pragma once

#include "../../run/compiled.hpp"
#include "kernel_entry.hpp"
#include "kernels/kernels.hpp"
#include "plan/styles.hpp"
#include "queue.hpp"

namespace ingot::inline INGOT_ABI::detail {

#ifdef INGOT_QUICK_BUILD
constexpr build this_build = build::quick;
#else
constexpr build this_build = build::full;
#endif

template <build Build>
struct INGOT_LIBRARY_LOCAL cuda_backend {
  static constexpr bool on_device = true, quick = Build != build::full;
  using space = device_space;
  /// Four single elements of four bytes move as fast as a vector.
  template <class T>
  using copier = cuda_backend<quick || sizeof(T) >= 4 ? build::general : build::full>;

  static constexpr backend_calls calls{true, plan_for_gpu, multiprocessors_for, start_on_gpu, reserve_on_gpu};
  static constexpr auto launch = launch_kernel;

  template <class Kernels, kernel_kind... V>
  static void* entries() {
    static kernel_entry all[] = {{kernel<Kernels, V>()}...};
    return all;
  }

  template <class Statement>
  static constexpr statement_kernels kernels = detail::kernels_of<cuda_backend, Statement, Build>();

 private:
  template <class Kernels, kernel_kind V>
  static const void* kernel() {
    if constexpr (Kernels::template is_compiled<V>()) {
      using program = typename Kernels::template program<V>;
      constexpr kernel_family::member own = Kernels::family.members[V];
      constexpr int bytes = program::facts.bytes, alignment = program::facts.alignment;
      if constexpr (Kernels::family.staged) {
        return reinterpret_cast<const void*>(
            &staged_kernel<style_of<Kernels, V>, own.threads, own.least_blocks, program, bytes, alignment>);
      } else {
        return reinterpret_cast<const void*>(
            &map_kernel<style_of<Kernels, V>, own.least_blocks, program, bytes, alignment>);
      }
    } else {
      return nullptr;
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
