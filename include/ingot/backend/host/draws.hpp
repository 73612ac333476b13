// Random numbers in vectors. One loop over a whole draw would not be, since only its Philox rounds have instructions
// for them. Each lane gets the bits that the draw gives a single index.
#pragma once

#include "../../expr/random.hpp"
#include "vector.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The Philox blocks of some indices.
template <int Width>
class block_lanes {
 public:
  template <class Lanes>
  INGOT_LANE_LOOP void draw(random_draw from, Lanes indices, int count) {
    for (int k = 0; k < count; ++k) {
      const philox_block own = from.block(indices[k]);
      for (int w = 0; w < 4; ++w) words_[w][k] = own.word[w];
    }
  }

  philox_block operator[](int lane) const {
    return {{words_[0][lane], words_[1][lane], words_[2][lane], words_[3][lane]}};
  }

 private:
  std::uint32_t words_[4][Width];
};

template <class T, class Index>
bool take_shortcut(T* out, int count, const integers_op<T>& op, Index& index) {
  block_lanes<Index::width> blocks;
  blocks.draw(op, index.lanes(count), count);
  for (int k = 0; k < count; ++k) out[k] = op.scaled(blocks[k]);
  return true;
}

#ifdef INGOT_DETAIL_VECTOR_MATH
template <class Op, class T, class Blocks>
INGOT_LANE_LOOP void fractions_and_angles(T* __restrict fractions, double* __restrict angles, const Blocks& blocks,
                                          int count) {
  for (int k = 0; k < count; ++k) fractions[k] = Op::fraction(blocks[k]), angles[k] = Op::angle(blocks[k]);
}

template <class T, class Index>
bool take_shortcut(compute_t<T>* out, int count, const normal_op<T>& op, Index& index) {
  block_lanes<Index::width> blocks;
  blocks.draw(op, index.lanes(count), count);
  double cosines[Index::width];
  detail::fractions_and_angles<normal_op<T>>(out, cosines, blocks, count);
  vectors::log(out, count, out);
  for (int k = 0; k < count; ++k) out[k] *= -2;
  vectors::sqrt(out, count, out);
  vectors::cos(cosines, count, cosines);
  for (int k = 0; k < count; ++k) out[k] = cast_op<T>{}(out[k] * static_cast<compute_t<T>>(cosines[k]));
  return true;
}
#endif

}  // namespace ingot::inline INGOT_ABI::detail
