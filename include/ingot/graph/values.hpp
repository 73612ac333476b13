// The values of a statement's formulas, read off their tapes and numbered, so that equal ones are one.
#pragma once

#include "../core/meta.hpp"
#include "../core/table.hpp"
#include "../expr/steps.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct buffer;

class value_graph {
 public:
  struct value {
    const step_facts* step;  // Null for the note of a box, whose value is then `first_arg`.
    const index_t* payload;
    int first_arg;
    int next;
    const index_t* on_tape = payload;  // For a value that a rewrite made, the payload that has its operation.

    // Of a leaf.
    buffer* owner() const { return reinterpret_cast<buffer*>(payload[0]); }  // NOLINT(performance-no-int-to-ptr)
    index_t address() const { return payload[1]; }
    const index_t* extents() const { return payload + 2; }
    const index_t* strides() const { return payload + 2 + step->rank; }
  };

  int size() const { return values_.size(); }
  const value& operator[](int number) const { return values_[number]; }
  int arg(int number, int k) const { return args_[values_[number].first_arg + k]; }

  /// The tape must outlive the graph. Unless it `may_repeat`, no time is spent on finding equal values.
  int read(const index_t* tape, bool may_repeat) {
    if (may_repeat && buckets_.size() == 0) buckets_.assign(bucket_count, -1);
    return read_step(tape, may_repeat);
  }

  /// A leaf that is on no tape. With no payload, the scheduler knows where it lies.
  int add_leaf(const step_facts& step, const index_t* payload = nullptr) {
    values_.add() = {&step, payload, 0, -1};
    return size() - 1;
  }

  /// A reduction like another, of a different operand. Its `extents` must last as long as it is used.
  int add_reduction(int like, const index_t* extents, int operand) {
    const value made{values_[like].step, extents, args_.size(), -1, values_[like].on_tape};
    args_.add() = operand;
    values_.add() = made;
    return size() - 1;
  }

  /// The extents of a reduction, a scan or segments. Returns their number.
  int extents_of(int number, index_t* extents) const {
    const step_facts& step = *values_[number].step;
    INGOT_ASSERT(step.kind >= step_kind::segments);
    int rank = 0;
    for (int a = 0; a < step.rank; ++a) {
      if (step.kind != step_kind::reduce || !has_bit(step.axes, a)) extents[rank++] = values_[number].payload[a];
    }
    return rank;
  }

  bool can_fault() const {
    for (const value& own : values_) {
      if (own.step != nullptr && own.step->can_fault) return true;
    }
    return false;
  }

 private:
  static constexpr int bucket_count = 128;

  int& bucket(std::uint64_t hash) const { return buckets_[static_cast<int>(hash >> 57U)]; }

  // NOLINTBEGIN(performance-no-int-to-ptr, misc-no-recursion)
  [[gnu::noinline]] int read_step(const index_t*& at, bool may_repeat) {
    const auto* step = reinterpret_cast<const step_facts*>(*at++);
    if (step == nullptr) return read_box(reinterpret_cast<const index_t*>(*at++), may_repeat);
    const value made{step, at, args_.extend(step->arity), -1};
    at += step->words;
    for (int k = 0; k < step->arity; ++k) {
      const int number = read_step(at, may_repeat);
      args_[made.first_arg + k] = number;
    }
    if (may_repeat) return find_or_add(made);
    values_.add() = made;
    return size() - 1;
  }

  INGOT_COMPACT int read_box(const index_t* box, bool may_repeat) {
    const index_t* at = box;
    if (!may_repeat) return read_step(at, false);
    int& first = bucket(mix(0, reinterpret_cast<index_t>(box)));
    for (int n = first; n >= 0; n = values_[n].next) {
      if (values_[n].step == nullptr && values_[n].payload == box) return values_[n].first_arg;
    }
    const int number = read_step(at, true);
    values_.add() = {nullptr, box, number, first};
    first = size() - 1;
    return number;
  }
  // NOLINTEND(performance-no-int-to-ptr, misc-no-recursion)

  INGOT_COMPACT int find_or_add(value made) {
    const step_facts& step = *made.step;
    std::uint64_t hash = mix(0, reinterpret_cast<index_t>(&step));
    for (int k = 0; k < step.arity; ++k) hash = mix(hash, args_[made.first_arg + k]);
    for (int k = 0; k < smallest(step.words, 2) && step.equal == nullptr; ++k) hash = mix(hash, made.payload[k]);
    int& first = bucket(hash);
    for (int n = first; n >= 0; n = values_[n].next) {
      if (equal(values_[n], made)) return n;
    }
    made.next = std::exchange(first, size());
    values_.add() = made;
    return first;
  }

  bool equal(const value& a, const value& b) const {
    if (a.step != b.step) return false;
    const step_facts& step = *a.step;
    const auto words = static_cast<std::size_t>(step.words - (step.kind == step_kind::leaf ? 1 : 0));  // Not its age.
    const auto arity = static_cast<std::size_t>(step.arity);
    return std::memcmp(args_.begin() + a.first_arg, args_.begin() + b.first_arg, sizeof(int) * arity) == 0 &&
           (step.equal != nullptr ? step.equal(a.payload, b.payload)
                                  : std::memcmp(a.payload, b.payload, sizeof(index_t) * words) == 0);
  }

  table<value, 64> values_;
  table<int, 64> args_;
  table<int, bucket_count> buckets_;
};

}  // namespace ingot::inline INGOT_ABI::detail
