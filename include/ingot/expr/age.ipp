// The functions that age.hpp declares.
#pragma once

#include <numeric>

#include "../core/table.hpp"
#include "../runtime/seats.hpp"
#include "../runtime/watch.hpp"
#include "age.hpp"

namespace ingot::inline INGOT_ABI::detail {

// NOLINTBEGIN(performance-no-int-to-ptr, misc-no-recursion)
inline buffer* memory_of_leaf(const index_t* payload) { return reinterpret_cast<buffer*>(payload[0]); }
inline int age_word(const step_facts& leaf) { return leaf.words - 1; }

/// The age of a leaf that follows a variable is this plus the address of its seat, and so later than any write.
inline constexpr tick first_seated = tick{1} << 62, last_seated = first_seated + (first_seated >> 1);

inline tick seated_age(buffer& memory) {
  const std::lock_guard lock(ordering().mutex);
  variable_seat& seat = *seat_of(memory);
  seat.is_watched = true;
  return first_seated + reinterpret_cast<tick>(&seat);
}

inline bool has_left_its_seat(const buffer& memory, tick age) {
  return age >= first_seated && age <= last_seated &&
         (reinterpret_cast<tick>(memory.seat.get()) != age - first_seated || memory.seat->memory != &memory);
}

using box_list = table<const index_t*, 32>;

/// The place of a box in a list, where the latest are the likeliest, or -1.
inline int find_box(const box_list& boxes, const index_t* box) {
  int place = boxes.size() - 1;
  while (place >= 0 && boxes[place] != box) --place;
  return place;
}

/// Whether anything has been written to the memory of a leaf since the formula took it, or it has left its seat.
[[gnu::noinline]] inline bool has_written_memory(const index_t* at, box_list& seen) {
  for (int unread = 1; unread > 0; --unread) {
    const auto* step = reinterpret_cast<const step_facts*>(*at++);
    if (step == nullptr) {
      const auto* box = reinterpret_cast<const index_t*>(*at++);
      if (find_box(seen, box) >= 0) continue;
      if (has_written_memory(box, seen)) return true;
      seen.add() = box;
      continue;
    }
    if (step->kind == step_kind::leaf && at[0] != 0 &&
        (memory_of_leaf(at)->watch.any_at.load(std::memory_order_relaxed) > at[age_word(*step)] ||
         has_left_its_seat(*memory_of_leaf(at), at[age_word(*step)])))
      return true;
    unread += step->arity;
    at += step->words;
  }
  return false;
}

/// Finds the elements of each leaf that a formula reads, through its slices, and refuses those that were written.
class age_check {
 public:
  explicit age_check(recording* capture) : capture_(capture) {}

  /// Of a value, along its last axes. Along any others, all is read.
  struct part {
    int rank = 0;
    slice_range axes[max_rank]{};

    slice_range along(int from_last, index_t extent) const {
      return from_last > rank || extent == 1 ? slice_range{0, extent, 1} : axes[rank - from_last];
    }
    bool operator==(const part&) const = default;
  };

  /// Returns the end of the formula.
  [[gnu::cold]] const index_t* walk(const index_t* at, const part& read) {
    const auto* step = reinterpret_cast<const step_facts*>(*at++);
    if (step == nullptr) {
      walk_box(reinterpret_cast<const index_t*>(*at), read);
      return at + 1;
    }
    if (step->kind == step_kind::leaf) check_leaf(*step, at, read);
    const part below = step->kind == step_kind::apply    ? read
                       : step->kind == step_kind::view   ? under_view(*step, at, read)
                       : step->kind == step_kind::reduce ? under_reduction(*step, at, read)
                                                         : part{};
    at += step->words;
    for (int k = 0; k < step->arity; ++k) at = walk(at, below);
    return at;
  }

 private:
  struct visit {
    const index_t* box;
    part read;
  };

  void walk_box(const index_t* box, const part& read) {
    for (int k = visits_.size(); k-- > 0;) {
      if (visits_[k].box == box && visits_[k].read == read) return;
    }
    walk(box, read);
    visits_.add() = {box, read};
  }

  void check_leaf(const step_facts& step, const index_t* payload, const part& read) const {
    const tick made = payload[age_word(step)];
    if (payload[0] == 0) return;
    if (has_left_its_seat(*memory_of_leaf(payload), made)) {
      fail<value_error>(
          "a live expression, or the flag of a while_loop, is used after one of its arrays was swapped or "
          "given another shape; make the expression anew after that, or assign in place of swap");
    }
    if (made >= first_seated) return;
    element_set elements{payload[1], step.element_bytes};
    for (int a = 0; a < step.rank; ++a) {
      const slice_range range = read.along(step.rank - a, payload[2 + a]);
      if (range.count == 0) return;
      const index_t stride = payload[2 + step.rank + a] * step.element_bytes;
      elements.address += range.start * stride;
      elements.add_axis(range.count, range.step * stride);
    }
    buffer& memory = *memory_of_leaf(payload);
    if (was_written(memory, elements, made) || (capture_ != nullptr && !capture_->note_read(memory, elements, made)))
      refuse_outdated_expression("an expression is used after its operands were written");
  }

  /// A window moves along one axis of its operand by two of its own, and counts as reading all between its ends.
  static part under_view(const step_facts& step, const index_t* payload, const part& read) {
    const int to = step.rank;
    part below{(step.words - to) / (to + 1)};
    for (int a = 0; a < below.rank; ++a) {
      slice_range& own = below.axes[a] = {payload[to + a], 1, 1};
      for (int r = 0; r < to; ++r) {
        const slice_range range = read.along(to - r, payload[r]);
        const index_t factor = payload[to + below.rank + index_t{a} * to + r], move = factor * range.step;
        own.start += factor * range.start + smallest<index_t>(0, move * (range.count - 1));
        if (range.count == 0 || own.count == 0) {
          own.count = 0;
        } else if (move != 0 && range.count > 1) {
          const index_t grain = own.count == 1 ? magnitude(move) : std::gcd(own.step, move);
          own.count = ((own.count - 1) * own.step + (range.count - 1) * magnitude(move)) / grain + 1;
          own.step = grain;
        }
      }
    }
    return below;
  }

  static part under_reduction(const step_facts& step, const index_t* payload, const part& read) {
    part below{step.rank};
    for (int a = step.rank - 1, kept = 0; a >= 0; --a)
      below.axes[a] = has_bit(step.axes, a) ? slice_range{0, payload[a], 1} : read.along(++kept, payload[a]);
    return below;
  }

  recording* capture_;
  table<visit, 4> visits_;
};

INGOT_BODY void check_age(const index_t* tape, bool queued) {
  recording* const capture = queued ? this_thread().capture : nullptr;
  if (box_list seen; capture != nullptr || has_written_memory(tape, seen)) age_check(capture).walk(tape, {});
}

/// Copies of the boxes of a formula, whose leaves are live.
class live_boxes {
 public:
  live_boxes(const boxed_tape& original, bound_to what) : original_(original), what_(what) {}

  /// Makes a formula's leaves current, and points it to copies of its boxes.
  [[gnu::noinline]] static void renew(index_t* at, live_boxes* copies, bound_to what) {
    for (int unread = 1; unread > 0; --unread) {
      const auto* step = reinterpret_cast<const step_facts*>(*at++);
      if (step == nullptr) {
        INGOT_ASSERT(copies != nullptr);  // What holds a box is boxed itself.
        *at = reinterpret_cast<index_t>(copies->copy_of(reinterpret_cast<const index_t*>(*at)));
        ++at;
        continue;
      }
      if (step->kind == step_kind::leaf) renew_leaf(at[age_word(*step)], memory_of_leaf(at), what);
      unread += step->arity;
      at += step->words;
    }
  }

 private:
  static void renew_leaf(tick& age, buffer* memory, bound_to what) {
    if (what == bound_to::memory || memory == nullptr || age > last_seated) {
      age = always_current;
    } else if (age < first_seated) {
      age = seated_age(*memory);
    }
  }

  const index_t* copy_of(const index_t* box) {
    if (const int place = find_box(originals_, box); place >= 0) return copies_[static_cast<std::size_t>(place)].data();
    std::vector<index_t> words(box, end_of_formula(box));
    renew(words.data(), this, what_);
    originals_.add() = box;
    return copies_.emplace_back(std::move(words)).data();
  }

  boxed_tape original_;  // It keeps what the words point to.
  bound_to what_;
  box_list originals_;
  std::vector<std::vector<index_t>> copies_;
};
// NOLINTEND(performance-no-int-to-ptr, misc-no-recursion)

INGOT_BODY void make_words_live(index_t* words, bound_to what) { live_boxes::renew(words, nullptr, what); }

INGOT_BODY void make_live(boxed_tape& formula, bound_to what) {
  if (formula.words[0] != 0) return make_words_live(formula.words, what);
  const auto copies = std::make_shared<live_boxes>(formula, what);
  live_boxes::renew(formula.words, copies.get(), what);
  drop_keepers(formula.keepers, 1);
  new (formula.keepers) keeper(copies);
}

}  // namespace ingot::inline INGOT_ABI::detail
