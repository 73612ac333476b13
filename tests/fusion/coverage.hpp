// Which of the planner's choices the trials of a property test have reached.
#pragma once

#include <set>

#include "support/arrays.hpp"

namespace test {

using detail::exchange;

/// Runs statements, and remembers the plans that `explain` would describe for them.
struct coverage {
  std::set<std::pair<int, exchange>> kernels;
  std::set<int> lane_bits, helper_bits;
  bool tiles = false, bricks = false, temporaries = false;
  bool peeled = false, turned = false, abreast = false, shifted = false, interleaved = false;
  std::set<bool> as_hinted;

  template <class Outputs, class... E>
  void run(Outputs destinations, E&&... e) {
    detail::dry_run dry;
    destinations.take(&dry, e...);
    for (const detail::launch_plan& plan : dry.plans) {
      kernels.insert({plan.kernel, plan.team.how});
      lane_bits.insert(plan.team.lane_bits);
      helper_bits.insert(plan.team.helper_bits);
      tiles = tiles || plan.tiles.width != 0;
      bricks = bricks || plan.tiles.deep;
      peeled = peeled || plan.pacemaker >= 0;
      turned = turned || plan.turned;
      abreast = abreast || plan.abreast;
      shifted = shifted || plan.tiles.shift != 0;
      interleaved = interleaved || plan.turns > 1;
      if (plan.components) as_hinted.insert(plan.as_hinted);
    }
    temporaries = temporaries || dry.told.temporaries > 0;
    last = dry.told.str();
    assign(destinations, e...);
  }

  /// The pairs of a kernel and an exchange that no trial reached.
  std::string missing(std::initializer_list<detail::variant> variants,
                      std::initializer_list<exchange> exchanges) const {
    std::string out;
    for (const int kernel : variants) {
      for (const exchange how : exchanges) {
        if (on_device && !kernels.contains({kernel, how}))
          out += detail::text("kernel ", kernel, " with exchange ", static_cast<int>(how), "; ");
      }
    }
    return out;
  }

  std::string last;
};

/// Clusters need code for sm_90, on a GPU that has them.
inline bool has_clusters() {
#ifdef __CUDACC__
  return device_info().major >= 9 && std::min({__CUDA_ARCH_LIST__}) >= 900;
#else
  return false;
#endif
}

#define CHECK_ARENA(memory, seen, tolerance)      \
  INFO("trial " << trial << ": " << (seen).last); \
  REQUIRE((memory).mismatch(tolerance) == "")

}  // namespace test
