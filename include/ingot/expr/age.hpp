// An expression stands for the values that its operands had when it was made. Using it after they were written throws.
#pragma once

#include "tape.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// In place of a leaf's age: later than any write.
inline constexpr tick always_current = std::numeric_limits<tick>::max();

/// Throws `value_error` if elements that a formula reads have been written since it was made. If its evaluation is
/// `queued`, a capture learns what it reads.
void check_age(const index_t* tape, bool queued);

/// Whether a live leaf is refused once its memory has left its variable, or is just that memory.
enum class bound_to : std::uint8_t { variable, memory };

void make_words_live(index_t* words, bound_to what);

/// Makes a formula's leaves current after any write.
void make_live(boxed_tape& formula, bound_to what);
template <int Words, int Keepers>
void make_live(tape<Words, Keepers>& formula, bound_to what) {
  make_words_live(formula.words, what);
}

}  // namespace ingot::inline INGOT_ABI::detail
