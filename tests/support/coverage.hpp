// Runs the trials of a property test on the GPU or its emulator, and notes which of the planner's choices they reach.
#pragma once

#include <ingot/schedule/launch_plan.hpp>
#include <set>

#include "arena.hpp"
#ifndef __CUDACC__
#include "emulator.hpp"
#endif

namespace test {

using detail::exchange;

/// The host is slow. It runs this many trials, which should be small, on the emulator and on its own back end. After
/// them it emulates only those with a new kind of plan.
inline constexpr int small_trials = 60;

class coverage {
 public:
  explicit coverage(int always_run = small_trials) : always_run_(always_run) {}

  /// From now on it emulates GPUs of one multiprocessor, which still less data fills.
  void shrink_gpus() { shrunk_ = true; }

  /// Checks a statement on the arena. `expect` fills that, and works out what it should hold afterwards.
  template <class T, class Expect, class Outputs, class... E>
  void check(arena<T>& memory, const Expect& expect, double tolerance, Outputs destinations, E&&... e) {
    const int trial = trials_++;
#ifdef __CUDACC__
    using backend = void;
#else
    using backend = emulating_backend<>;
    emulated_gpu = gpus[trial % std::ssize(gpus)];
    if (shrunk_) emulated_gpu = {gpu_model::capabilities[trial % 5], 1, true, 128};
#endif
    detail::dry_run dry;
    destinations.template take<backend>(&dry, e...);
    if (!note(dry) && !on_device && trial >= always_run_) return;
    INFO("trial " << trial << ": " << dry.told);
    expect();
    destinations.template take<backend>(nullptr, e...);
    REQUIRE(memory.mismatch(tolerance) == "");
    if (on_device || trial >= always_run_) return;
    INFO("with the host's own back end");
    expect();
    assign(destinations, e...);
    REQUIRE(memory.mismatch(tolerance) == "");
  }

  /// The pairs of a kernel and an exchange that no trial reached.
  std::string missing(std::initializer_list<detail::kernel_kind> kinds,
                      std::initializer_list<exchange> exchanges) const {
    std::string out;
    for (const int kernel : kinds) {
      for (const exchange how : exchanges) {
        if (!kernels_.contains({kernel, how}))
          out += detail::text("kernel ", kernel, " with exchange ", static_cast<int>(how), "; ");
      }
    }
    return out;
  }

  std::set<int> member_bits, helper_bits, loop_lengths;
  bool tiles = false, bricks = false, temporaries = false;
  bool peeled = false, transposing = false, abreast = false, shifted = false, interleaved = false;
  std::set<bool> as_hinted;
  std::set<std::pair<int, bool>> flat;       // The kernels with a flat phase, and whether several teams shared it.
  std::set<std::pair<int, bool>> in_rounds;  // The kernels of split reductions, and whether their rows were peeled.

 private:
#ifndef __CUDACC__
  /// An H100, one so small that little data fills it, and the same without clusters, whose teams soon need barriers.
  static constexpr gpu_model gpus[] = {{}, {.multiprocessors = 6}, {.multiprocessors = 6, .whole = false}};
#endif

  /// True if something in the plans is new, or new to its kernel.
  bool note(const detail::dry_run& dry) {
    const std::size_t known = traits_.size() + member_bits.size();
    for (const detail::launch_plan& plan : dry.plans) {
      kernels_.insert({plan.kernel, plan.team.how});
      member_bits.insert(plan.team.member_bits);
      helper_bits.insert(plan.team.helper_bits);
      loop_lengths.insert(plan.loop_length);
      if (plan.components) as_hinted.insert(plan.as_hinted);
      int kind = 0;
      const auto add = [&](int value) { traits_.insert({plan.kernel, kind++, value}); };
      const auto mark = [&](bool& ever, bool now) {
        ever = ever || now;
        add(now ? 1 : 0);
      };
      add(static_cast<int>(plan.team.how));
      add(plan.team.helper_bits);
      add(plan.as_hinted ? 2 : plan.components ? 1 : 0);
      add(plan.loop_length <= detail::longest_unrolled_loop + 1 ? plan.loop_length : 0);
      mark(tiles, plan.tiles.width != 0);
      mark(bricks, plan.tiles.deep);
      mark(peeled, plan.aligning_operand >= 0);
      mark(transposing, plan.transposing);
      mark(abreast, plan.abreast);
      mark(shifted, plan.tiles.shift != 0);
      mark(interleaved, plan.interleaved > 1);
      if (plan.rounds.count != 0) in_rounds.insert({plan.kernel, plan.aligning_operand >= 0});
      add(plan.rounds.count == 0 ? 0 : plan.aligning_operand >= 0 ? 2 : 1);
      if (plan.team.flat_outers != 0) flat.insert({plan.kernel, plan.teams() > 1});
      add(plan.team.flat_outers == 0 ? 0 : plan.teams() > 1 ? 2 : 1);
      mark(temporaries, dry.told.temporaries > 0);
    }
    return traits_.size() + member_bits.size() != known;
  }

  int always_run_;
  int trials_ = 0;
  bool shrunk_ = false;
  std::set<std::pair<int, exchange>> kernels_;
  std::set<std::array<int, 3>> traits_;
};

/// Clusters need code for sm_90, on a GPU that has them.
inline bool has_clusters() {
#ifdef __CUDACC__
  return device_info().major >= 9 && std::min({__CUDA_ARCH_LIST__}) >= 900;
#else
  return true;
#endif
}

}  // namespace test
