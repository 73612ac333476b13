// Runs the algorithms' tasks for warps on host arrays, with fibers for lanes.
#pragma once

#include <cstring>
#include <ingot/algorithm/warps.hpp>

#include "support/fibers.hpp"

namespace test {

struct emulated_warp {
  static inline ingot::index_t barriers = 0;  // Those that all warps have passed.

  int lane;
  meeting* lanes;

  template <class Word>
  Word from(Word own, int other) const {
    struct request {
      Word given;
      int other;
      Word taken;
    };
    request mine{own, other % ingot::detail::warp_lanes, {}};
    if (lanes->attend(lane, &mine)) {
      for (int k = 0; k < ingot::detail::warp_lanes; ++k)
        brought<request>(k).taken = brought<request>(brought<request>(k).other).given;
    }
    return mine.taken;
  }
  template <class Word>
  Word across(Word own, int mask) const {
    return from(own, lane ^ mask);
  }
  bool any(bool yes) const { return count(yes).total != 0; }
  ingot::detail::vote_count count(bool yes) const {
    using ingot::detail::vote_count;
    vote_count mine{yes ? 1 : 0, 0};
    if (lanes->attend(lane, &mine)) {
      int total = 0;
      for (int k = 0; k < ingot::detail::warp_lanes; ++k) total += std::exchange(brought<vote_count>(k).before, total);
      for (int k = 0; k < ingot::detail::warp_lanes; ++k) brought<vote_count>(k).total = total;
    }
    return mine;
  }
  void barrier() const {
    if (lanes->attend(lane)) ++barriers;
  }

 private:
  template <class T>
  T& brought(int other) const {
    return *static_cast<T*>(lanes->brought().at(static_cast<std::size_t>(other)));
  }
};

/// A GPU with one multiprocessor.
struct emulated_warps {
  template <class Job>
  static ingot::index_t multiprocessors(const Job&) {
    return 1;
  }

  template <class Job, class Task>
  static void launch(Job&, ingot::index_t count, const Task& task) {
    for (ingot::index_t number = 0; number < count; ++number) {
      typename Task::shared shared;
      std::memset(static_cast<void*>(&shared), 0, sizeof(shared));  // A stale candidate would then win.
      meeting lanes(ingot::detail::warp_lanes);
      fibers::all().run(ingot::detail::warp_lanes, number % 2 != 0,
                        [&](int lane) { task(emulated_warp{lane, &lanes}, number, shared); });
    }
  }
};

}  // namespace test
