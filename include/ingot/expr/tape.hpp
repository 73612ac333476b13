// The values of a formula: each step's facts and payload in prefix order, and whatever they keep alive.
//
// A short tape lies in the expression itself. A long one is boxed on the heap, and later tapes only point to it, so a
// term costs the same however often it is used.
#pragma once

#include <memory>

#include "../storage/strided.hpp"
#include "steps.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Keeps something alive. One that keeps a leaf's memory counts as a reader of it.
class keeper {
 public:
  keeper() = default;
  template <class T>
  keeper(std::shared_ptr<T> owner) : owner_(std::move(owner)) {}
  template <class T, class Destroy>
  keeper(T* owned, Destroy destroy) : owner_(owned, destroy) {}
  explicit keeper(const std::shared_ptr<buffer>& memory) : owner_(memory), watch_(memory ? &memory->watch : nullptr) {
    if (watch_ != nullptr) watch_->add_reader();
  }

  keeper(const keeper& other) noexcept : owner_(other.owner_), watch_(other.watch_) {
    if (watch_ != nullptr) watch_->add_reader();
  }
  keeper(keeper&& other) noexcept : owner_(std::move(other.owner_)), watch_(std::exchange(other.watch_, nullptr)) {}
  keeper& operator=(const keeper&) = delete;
  ~keeper() {
    if (watch_ != nullptr) watch_->drop_reader();
  }

 private:
  std::shared_ptr<const void> owner_;
  write_watch* watch_ = nullptr;
};

/// Notes the device of one more of a statement's arrays. Two devices throw.
inline void note_device(int own, int& device) {
  if (own != host_device && device != host_device && own != device) {
    fail<device_error>("a statement mixes arrays on devices ", device, " and ", own,
                       "; bring one over with .to(device)");
  }
  if (own != host_device) device = own;
}

struct tape_head {
  int kept = 0;
  int device = host_device;
  int other_device = host_device;  // A second one, for the statement to refuse.

  void meet(int own) { (device == host_device || device == own ? device : other_device) = own; }
};

void copy_keepers(keeper* to, const keeper* from, int count);

/// What it leaves behind needs no destructor.
void move_keepers(keeper* to, keeper* from, int count);

void drop_keepers(keeper* all, int count);

template <int Words, int Keepers>
struct tape : tape_head {
  index_t words[Words];
  union {
    keeper keepers[Keepers > 0 ? Keepers : 1];
  };

  tape() {}  // NOLINT(modernize-use-equals-default)
  tape(const tape& other) noexcept : tape_head(other) {
    std::memcpy(words, other.words, sizeof(words));
    copy_keepers(keepers, other.keepers, kept);
  }
  tape(tape&& other) noexcept : tape_head(other) {
    std::memcpy(words, other.words, sizeof(words));
    move_keepers(keepers, other.keepers, std::exchange(other.kept, 0));
  }
  tape& operator=(tape other) noexcept {
    this->~tape();
    return *new (this) tape(std::move(other));
  }
  ~tape() {
    if (kept != 0) drop_keepers(keepers, kept);
  }
};

/// In place of a step: a null, and the address of the words.
using boxed_tape = tape<2, 1>;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline const step_facts& step_at(const index_t* tape) { return *reinterpret_cast<const step_facts*>(*tape); }

/// Where the formula that starts at some word ends, and its next sibling starts.
inline const index_t* end_of_formula(const index_t* tape) {
  for (int unread = 1; unread > 0; --unread) {
    const bool boxed = *tape == 0;
    unread += boxed ? 0 : step_at(tape).arity;
    tape += 1 + (boxed ? 1 : step_at(tape).words);
  }
  return tape;
}

/// An operation that points to something, which the tape must keep.
template <class Op>
struct keeping {
  Op op;
  keeper kept;
};

/// Fills in a new tape. Its functions depend on no formula's type, so they are compiled once.
class tape_writer {
 public:
  template <int Words, int Keepers>
  explicit tape_writer(tape<Words, Keepers>& out)
      : head_(out), at_(out.words), keepers_(out.keepers), kept_(&out.kept) {}

  /// Writes to a new box of some size instead.
  tape_writer(boxed_tape& out, int words, int keepers);

  void begin(const step_facts& step) { *at_++ = reinterpret_cast<index_t>(&step); }

  template <int N>
  void put(const shape<N>& numbers) {
    for (int a = 0; a < N; ++a) *at_++ = numbers[a];
  }

  template <class Op>
  void put_object([[maybe_unused]] const Op& op) {
    static_assert(std::is_trivially_copyable_v<Op>);
    if constexpr (!std::is_empty_v<Op>) {
      at_[payload_words<Op> - 1] = 0;
      std::memcpy(at_, static_cast<const void*>(&op), sizeof(Op));
      at_ += payload_words<Op>;
    }
  }
  template <class Op>
  void put_object(const keeping<Op>& op) {
    put_object(op.op);
    copy_keepers(keepers_ + (*kept_)++, &op.kept, 1);
  }

  void put_leaf(const step_facts& step, const std::shared_ptr<buffer>& owner, const void* data, const index_t* extents,
                const index_t* strides);

  template <int Words, int Keepers>
  void put_tape(const tape<Words, Keepers>& from) {
    copy_keepers(put_words(from, from.words, Words), from.keepers, from.kept);
  }
  template <int Words, int Keepers>
  void put_tape(tape<Words, Keepers>&& from) {  // NOLINT(cppcoreguidelines-rvalue-reference-param-not-moved)
    move_keepers(put_words(from, from.words, Words), from.keepers, from.kept);
    from.kept = 0;
  }

 private:
  /// Its keepers and then its words follow it.
  struct alignas(keeper) box {
    int kept = 0;

    keeper* keepers() { return reinterpret_cast<keeper*>(this + 1); }
    static void destroy(box* own) {
      drop_keepers(own->keepers(), own->kept);
      ::operator delete(own);
    }
  };

  void keep(keeper owner) { new (keepers_ + (*kept_)++) keeper(std::move(owner)); }

  /// Returns where the keepers go.
  keeper* put_words(const tape_head& from, const index_t* words, int count);

  tape_head& head_;
  index_t* at_;
  keeper* keepers_;
  int* kept_;
};

}  // namespace ingot::inline INGOT_ABI::detail
