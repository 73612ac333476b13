// Stable sorts on the host. Real values go by their radix keys, the highest bits first.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "job.hpp"
#include "order.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The numbers below `count` in the stable order of a comparison.
template <class Before>
std::vector<index_t> stable_order(index_t count, const Before& before) {
  std::vector<index_t> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  return order;
}

/// Puts entries in groups that are in order among each other, and that are short or else of one key. Each level of
/// calls uses up at least five bits of the keys. `spare` has room for as many entries.
template <class Entry, class KeyOf>
void group_by_key(std::span<Entry> all, Entry* spare, const KeyOf& key_of) {  // NOLINT(misc-no-recursion)
  constexpr std::size_t longest_group = 16;
  constexpr int most_bits = 11;
  if (all.size() <= longest_group) return;
  auto least = key_of(all[0]), most = least;
  for (const Entry& own : all) least = std::min(least, key_of(own)), most = std::max(most, key_of(own));
  if (least == most) return;
  const int bits = std::min(most_bits, static_cast<int>(std::bit_width(all.size())));
  const int shift = std::max(0, static_cast<int>(std::bit_width(most - least)) - bits);
  const std::size_t digits = static_cast<std::size_t>((most - least) >> shift) + 1;

  std::size_t next[std::size_t{1} << most_bits];
  std::fill_n(next, digits, 0);
  for (const Entry& own : all) ++next[(key_of(own) - least) >> shift];
  std::exclusive_scan(next, next + digits, next, std::size_t{0});
  for (const Entry& own : all) spare[next[(key_of(own) - least) >> shift]++] = own;
  std::copy_n(spare, all.size(), all.begin());
  for (std::size_t digit = 0, begin = 0; digit < digits && shift != 0; begin = next[digit++]) {
    if (next[digit] - begin > longest_group)
      detail::group_by_key(all.subspan(begin, next[digit] - begin), spare, key_of);
  }
}

/// The place of each of a few keys is the number of those that come before it, which takes vectors and no branch.
template <class Key>
INGOT_LANE_LOOP void count_places(Key* __restrict places, const Key* keys, Key count) {
  for (Key k = 0; k < count; ++k) {
    Key before = 0;
    for (Key other = 0; other < count; ++other)
      before += Key{keys[other] < keys[k]} | (Key{keys[other] == keys[k]} & Key{other < k});
    places[k] = before;
  }
}

/// Entries with equal keys keep their order.
template <class Entry, class KeyOf>
void sort_by_key(std::span<Entry> all, Entry* spare, const KeyOf& key_of) {
  if (all.size() < 2) return;
  using key_type = decltype(key_of(all[0]));
  if (constexpr std::size_t most_counted = 512 / sizeof(key_type); all.size() <= most_counted) {
    key_type keys[most_counted], places[most_counted];
    for (std::size_t k = 0; k < all.size(); ++k) keys[k] = key_of(spare[k] = all[k]);
    detail::count_places(places, keys, static_cast<key_type>(all.size()));
    for (std::size_t k = 0; k < all.size(); ++k) all[places[k]] = spare[k];
    return;
  }
  detail::group_by_key(all, spare, key_of);
  for (std::size_t k = 1; k < all.size(); ++k) {
    const Entry own = all[k];
    const auto key = key_of(own);
    std::size_t place = k;
    for (; place > 0 && key < key_of(all[place - 1]); --place) all[place] = all[place - 1];
    all[place] = own;
  }
}

/// Writes the indices that sort each line if `Indices`, and otherwise its sorted values.
template <bool Indices, bool Falling, class T, class Out>
void sort_lines_on_host(job<host_backend>& work, const T* in, const lines& layout, Out* out) {
  const index_t length = layout.length, step = layout.inner;
  const auto each_line = [&](const auto& sort) {
    for (index_t line = 0; line < layout.count(); ++line)
      sort(in + layout.position(line, 0), out + layout.position(line, 0));
  };
  if constexpr (is_complex<T>) {
    each_line([&](const T* from, Out* to) {
      const auto before = [&](index_t a, index_t b) {
        return detail::sorts_before(from[(Falling ? b : a) * step], from[(Falling ? a : b) * step]);
      };
      for (index_t place = 0; const index_t k : detail::stable_order(length, before)) {
        if constexpr (Indices) {
          to[place++ * step] = k;
        } else {
          to[place++ * step] = from[k * step];
        }
      }
    });
  } else if constexpr (Indices) {
    const ranking<T> order(Falling);
    using entry = candidate<radix_key_t<T>>;
    entry* const room = work.temporary<entry>(2 * length);
    each_line([&](const T* from, Out* to) {
      for (index_t k = 0; k < length; ++k) room[k] = order.candidate_of(from[k * step], k);
      detail::sort_by_key(std::span(room, room + length), room + length, [](const entry& own) { return own.key; });
      for (index_t k = 0; k < length; ++k) to[k * step] = room[k].index();
    });
  } else {
    const ranking<T> order(Falling);
    T* const room = work.temporary<T>(step == 1 ? length : 2 * length);
    each_line([&](const T* from, Out* to) {
      T* const own = step == 1 ? to : room + length;
      for (index_t k = 0; k < length; ++k) own[k] = from[k * step];
      detail::sort_by_key(std::span(own, own + length), room, [order](T x) { return order.key_of(x); });
      for (index_t k = 0; k < length && step != 1; ++k) to[k * step] = own[k];
    });
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
