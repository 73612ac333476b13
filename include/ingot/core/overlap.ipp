// The functions that overlap.hpp declares.
#pragma once

#include <numeric>

#include "divider.hpp"
#include "meta.hpp"
#include "overlap.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The equation `sum(coefficient[k] * x[k]) == target`, with `0 <= x[k] <= bound[k]`.
class address_equation {
 public:
  static constexpr int max_terms = 64;

  explicit address_equation(index_t target) : target_(target) {}

  /// Adds `coefficient * x` for an `x` from `low` to `high`.
  [[gnu::noinline]] void add(index_t coefficient, index_t low, index_t high) {
    target_ -= coefficient * (coefficient < 0 ? high : low);
    const term next{magnitude(coefficient), high - low};
    if (next.coefficient == 0 || next.bound == 0) return;
    int at = 0;
    while (at < count_ && terms_[at].coefficient > next.coefficient) ++at;
    if (at < count_ && terms_[at].coefficient == next.coefficient) {
      terms_[at].bound += next.bound;
      return;
    }
    for (int k = count_++; k > at; --k) terms_[k] = terms_[k - 1];
    terms_[at] = next;
  }

  /// False only if there is certainly no solution. After `steps` tries the answer is true.
  [[gnu::noinline, gnu::cold]] bool may_have_solution(int steps) {
    reach_[count_] = 0;
    grain_[count_] = 0;
    for (int k = count_ - 1; k >= 0; --k) {
      reach_[k] = reach_[k + 1] + terms_[k].coefficient * terms_[k].bound;
      grain_[k] = std::gcd(grain_[k + 1], terms_[k].coefficient);
    }
    // Small terms that cannot bridge the gaps between the multiples of the larger ones leave those gaps empty.
    index_t grain = 0;
    for (int k = 0; k < count_ && target_ >= 0; ++k) {
      grain = std::gcd(grain, terms_[k].coefficient);
      if (target_ % grain > reach_[k + 1]) return false;
    }
    return search(0, target_, steps);
  }

 private:
  struct term {
    index_t coefficient, bound;
  };

  // Largest coefficient first: for slices of one array, that leaves each unknown one or two candidates.
  // NOLINTNEXTLINE(misc-no-recursion)
  [[gnu::noinline, gnu::cold]] bool search(int k, index_t rest, int& steps) const {
    if (rest < 0 || rest > reach_[k]) return false;
    if (k == count_) return true;
    if (rest % grain_[k] != 0) return false;
    const auto [coefficient, bound] = terms_[k];
    const index_t least = divide_up(largest<index_t>(0, rest - reach_[k + 1]), coefficient);
    for (index_t x = smallest(bound, rest / coefficient); x >= least; --x) {
      --steps;
      if (steps < 0 || search(k + 1, rest - x * coefficient, steps)) return true;
    }
    return false;
  }

  index_t target_;
  int count_ = 0;
  term terms_[max_terms];
  index_t reach_[max_terms + 1];  // The most that the terms from k on can add up to.
  index_t grain_[max_terms + 1];  // Their greatest common divisor.
};

INGOT_BODY bool may_overlap(const footprint& a, const footprint& b, int steps) {
  address_equation equation(b.address - a.address);
  for (int k = 0; k < a.rank; ++k) equation.add(a.strides[k], 0, a.extents[k] - 1);
  for (int k = 0; k < b.rank; ++k) equation.add(-b.strides[k], 0, b.extents[k] - 1);
  equation.add(1, 1 - b.element_bytes, a.element_bytes - 1);
  return equation.may_have_solution(steps);
}

INGOT_BODY bool overlaps_itself(const footprint& a) {
  // Nearly always each axis steps over all that the axes of smaller stride reach.
  bool nested = true;
  for (int k = 0; k < a.rank && nested; ++k) {
    index_t reach = 0;
    for (int j = 0; j < a.rank; ++j) {
      if (j != k && magnitude(a.strides[j]) <= magnitude(a.strides[k]))
        reach += magnitude(a.strides[j]) * (a.extents[j] - 1);
    }
    nested = a.extents[k] == 1 || magnitude(a.strides[k]) > reach;
  }
  for (int first = 0; first < a.rank && !nested; ++first) {
    if (a.extents[first] == 1) continue;
    address_equation difference(0);
    difference.add(a.strides[first], 1, a.extents[first] - 1);
    for (int k = first + 1; k < a.rank; ++k) difference.add(a.strides[k], 1 - a.extents[k], a.extents[k] - 1);
    if (difference.may_have_solution(thorough_search)) return true;
  }
  return false;
}

}  // namespace ingot::inline INGOT_ABI::detail
