// Second buffers for a statement that reads what it writes.
//
// For `u(I, I) = around(u)` the bytes of `u` get a *twin*, which starts as their copy. One step reads `u` and writes
// the twin's interior, and the next reads the twin and writes `u`'s, so no step has an overlap.
#pragma once

#include <algorithm>
#include <vector>

#include "../expr/steps.hpp"
#include "../run/explanation.hpp"
#include "../storage/transfer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A leaf's payload, as `leaf_step` describes it.
struct leaf_words {
  const step_facts* step;
  index_t* words;

  byte_range span() const {
    return span_of(words[1], step->element_bytes, words + 2, words + 2 + step->rank, step->rank, step->element_bytes);
  }
};

/// The leaves of some formulas that `live` has just made, and which therefore share no box with another.
class leaf_list {
 public:
  // NOLINTNEXTLINE(misc-no-recursion)
  void add(index_t* at) {
    for (int unread = 1; unread > 0; --unread) {
      const auto* step = reinterpret_cast<const step_facts*>(*at++);
      if (step == nullptr) {
        auto* box = reinterpret_cast<index_t*>(*at++);
        if (std::find(boxes_.begin(), boxes_.end(), box) == boxes_.end()) add(boxes_.emplace_back(box));
        continue;
      }
      if (step->kind == step_kind::leaf) leaves.push_back({step, at});
      can_fault = can_fault || step->can_fault;
      unread += step->arity;
      at += step->words;
    }
  }

  std::vector<leaf_words> leaves;
  bool can_fault = false;

 private:
  std::vector<index_t*> boxes_;
};

class twins {
 public:
  /// Some elements that the statement writes.
  template <class T, int N>
  void add_destination(const strided<T, N>& elements) {
    written_bytes_ += elements.extents.elements() * index_t{sizeof(T)};
    if (!elements.span().empty()) ranges_.push_back({elements.span(), elements.owner.get()});
  }

  /// Widens the destinations' ranges until each leaf is inside one or outside all, and drops those that none reads.
  void cover(const leaf_list& read) {
    for (bool grew = true; grew;) {
      grew = false;
      for (range& own : ranges_) {
        const byte_range before = own.bytes;
        for (const leaf_words& leaf : read.leaves) own.is_read = own.take_in(leaf.span()) || own.is_read;
        for (range& other : ranges_) {
          if (&other != &own && own.take_in(other.bytes)) other.bytes = {};
        }
        grew = grew || own.bytes.begin != before.begin || own.bytes.end != before.end;
      }
    }
    std::erase_if(ranges_, [](const range& own) { return !own.is_read || own.bytes.empty(); });
  }

  /// Not if the destinations are a small part of what would be copied, as one column of a matrix is.
  bool are_worthwhile() const {
    constexpr index_t negligible_bytes = 64 << 10;
    index_t bytes = 0;
    for (const range& own : ranges_) bytes += own.size();
    return bytes != 0 && bytes <= 2 * written_bytes_ + negligible_bytes;
  }

  /// Allocates the twins and copies to them. Each is aligned as its original is, so both directions get one plan.
  void make(dry_run* dry) {
    constexpr index_t alignment = 256;
    for (range& own : ranges_) {
      const index_t skipped = own.bytes.begin % alignment;
      const auto bytes = static_cast<std::size_t>(skipped + own.size());
      if (dry != nullptr) dry->note_temporary(bytes, "a second buffer", "lets the steps take turns with no copy");
      own.twin = dry != nullptr ? dry->imaginary(bytes, own.owner->device) : allocate(bytes, own.owner->device);
      own.shift = own.twin->whole().begin + skipped - own.bytes.begin;
      if (dry != nullptr) continue;
      copy_bytes(*own.twin, reinterpret_cast<void*>(own.bytes.begin + own.shift), *own.owner,
                 reinterpret_cast<const void*>(own.bytes.begin), static_cast<std::size_t>(own.size()));
    }
  }

  template <class T, int N>
  bool has_twin(const strided<T, N>& elements) const {
    return find(elements.span()) != nullptr;
  }

  /// The same elements in their twin, if they have one.
  template <class T, int N>
  strided<T, N> twin_of(strided<T, N> elements) const {
    if (const range* found = find(elements.span())) {
      elements.owner = found->twin;
      elements.data = reinterpret_cast<T*>(elements.address() + found->shift);
    }
    return elements;
  }

  /// Points some leaves to the twins, which must then outlast their use.
  void redirect(const leaf_list& read) const {
    for (const leaf_words& leaf : read.leaves) {
      if (const range* found = find(leaf.span())) {
        leaf.words[0] = reinterpret_cast<index_t>(found->twin.get());
        leaf.words[1] += found->shift;
      }
    }
  }

 private:
  struct range {
    byte_range bytes;
    buffer* owner;
    bool is_read = false;
    std::shared_ptr<buffer> twin{};
    index_t shift = 0;

    index_t size() const { return bytes.end - bytes.begin; }
    bool meets(byte_range other) const { return !bytes.empty() && !other.empty() && bytes.meets(other); }
    bool take_in(byte_range other) {
      if (!meets(other)) return false;
      bytes = bytes.hull(other);
      return true;
    }
  };

  const range* find(byte_range bytes) const {
    for (const range& own : ranges_) {
      if (own.meets(bytes)) return &own;
    }
    return nullptr;
  }

  std::vector<range> ranges_;
  index_t written_bytes_ = 0;
};

}  // namespace ingot::inline INGOT_ABI::detail
