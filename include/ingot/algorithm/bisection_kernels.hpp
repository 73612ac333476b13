// The key of some rank in each short row. A team of a warp's lanes holds the row in registers, and halves the range of
// keys in question by counting those up to its middle.
#pragma once

#include "order.hpp"
#include "warps.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline constexpr int most_held_keys = 32;  // By one lane.
inline constexpr int longest_bisected = most_held_keys * warp_lanes;

/// Calls `finish(line, order_statistic)` for rows that lie one after the other. It does not count `earlier_ties`.
template <class T, class Finish>
struct bisection_task {
  using shared = nothing;
  using key = radix_key_t<T>;
  static constexpr int resident_blocks = sizeof(key) == 4 ? 4 : 2;

  const T* rows;
  index_t line_count;
  int length, rank;
  Finish finish;
  int team_bits = team_bits_for(length);
  int held = ((length - 1) >> team_bits) + 1;

  /// Small teams spend least on adding up their counts, but then a warp's loads touch more cache lines.
  static int team_bits_for(int row_length) {
    constexpr int keys_for_each_member = 8;
    int bits = 0;
    while (row_length > smallest(keys_for_each_member << bits, int{most_held_keys}) << bits) ++bits;
    return bits;
  }

  index_t tasks() const { return divide_up(line_count, warp_lanes >> team_bits); }

  template <class Warp>
  INGOT_INLINE void operator()(const Warp& warp, index_t task, shared&) const {
    const index_t line = (task * warp_lanes + warp.lane) >> team_bits;
    const int team = 1 << team_bits, member = warp.lane & (team - 1);
    const T* row = rows + smallest(line, line_count - 1) * length;
    const auto least = [](key a, key b) { return smallest(a, b); };
    const auto most = [](key a, key b) { return largest(a, b); };

    // All the loads come before any use, so that they are in flight together.
    key keys[most_held_keys]{}, low = padding, high = 0;
    for_each_held([&](int i) {
      const T x = row[static_cast<unsigned>(smallest(member + i * team, length - 1))];
      std::memcpy(keys + i, &x, sizeof(T));
    });
    for_each_held([&](int i) {
      T x;
      std::memcpy(static_cast<void*>(&x), keys + i, sizeof(T));
      const key own = detail::radix_key(x);
      low = smallest(low, own);
      high = largest(high, own);
      keys[i] = member + i * team < length ? own : padding;
    });
    low = over_team(warp, low, least);
    const key greatest = high = over_team(warp, high, most);

    // The wanted key is from `low` to `high`, and `through` keys are at most `high`. A team that is done stays so.
    int through = length;
    while (warp.any(low < high && through > rank + 1)) {
      const key middle = low + (high - low) / 2;
      float own = 0;  // A GPU has more units to add floats than integers.
      for_each_held([&](int i) {
        if (keys[i] <= middle) own += 1;
      });
      const auto count = static_cast<int>(over_team(warp, own, [](float a, float b) { return a + b; }));
      if (count > rank) {
        high = middle;
        through = count;
      } else {
        low = middle + 1;
      }
    }

    // The nearest keys on either side. The distance to one on the other side wraps around, and so is greater.
    key down = padding, up = padding;
    for_each_held([&](int i) {
      down = smallest(down, high - keys[i]);
      up = smallest(up, keys[i] - high - 1);
    });
    const key wanted = high - over_team(warp, down, least), above = high + 1 + over_team(warp, up, least);
    if (member == 0 && line < line_count)
      finish(line, order_statistic::of(wanted, through > rank + 1 ? wanted : above, greatest, 0));
  }

 private:
  static constexpr key padding = ~key{0};  // It counts only once the wanted key is known to be this one.

  /// Calls `visit(i)` for each of a lane's places that some member uses, and up to three more.
  template <class Visit>
  INGOT_INLINE void for_each_held(const Visit& visit) const {
    constexpr int group = 4;
    INGOT_UNROLL
    for (int first = 0; first < most_held_keys; first += group) {
      if (first > 0 && first >= held) return;
      INGOT_UNROLL
      for (int i = first; i < first + group; ++i) visit(i);
    }
  }

  template <class Warp, class Word, class Join>
  INGOT_INLINE Word over_team(const Warp& warp, Word own, const Join& join) const {
    INGOT_UNROLL
    for (int bit = 0; 1 << bit < warp_lanes; ++bit) {
      const Word other = warp.across(own, 1 << bit);
      if (bit < team_bits) own = join(own, other);
    }
    return own;
  }
};

/// For rows of 1 to `longest_bisected` values.
template <class Warps, class Backend, class T, class Finish>
void bisect_rows(job<Backend>& work, const T* rows, index_t count, index_t length, index_t rank, const Finish& finish) {
  const bisection_task<T, Finish> task{rows, count, static_cast<int>(length), static_cast<int>(rank), finish};
  Warps::launch(work, task.tasks(), task);
}

}  // namespace ingot::inline INGOT_ABI::detail
