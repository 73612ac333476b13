// A rule's operands and outputs as its tape has them, and whether several steps at once would give the plain loop's
// result.
#pragma once

#include "patch.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline const index_t* unboxed(const index_t* tape) {
  return *tape == 0 ? reinterpret_cast<const index_t*>(tape[1]) : tape;
}
inline const index_t* first_operand(const index_t* tape) { return tape + 1 + step_at(tape).words; }

/// The first leaf of a formula, which must start with it or with steps on it.
inline const index_t* first_leaf(const index_t* tape) {
  while (step_at(tape).kind != step_kind::leaf) tape = unboxed(first_operand(tape));
  return tape;
}

/// Some elements with three axes, and with everything in bytes.
struct grid_field {
  buffer* owner = nullptr;
  index_t address = 0, element_bytes = 0;
  index_t extents[3] = {1, 1, 1}, strides[3] = {};

  static grid_field of(buffer* owner, index_t address, index_t bytes, int rank, const index_t* extents,
                       const index_t* strides) {
    grid_field made{owner, address, bytes};
    for (int a = 0; a < rank; ++a) {
      made.extents[3 - rank + a] = extents[a];
      made.strides[3 - rank + a] = extents[a] == 1 ? 0 : strides[a] * bytes;
    }
    return made;
  }
  template <class T, int N>
  static grid_field of(const strided<T, N>& own) {
    return of(own.owner.get(), own.address(), sizeof(T), N, own.extents.data(), own.strides.data());
  }

  static grid_field of_leaf(const index_t* tape) {
    const step_facts& leaf = step_at(tape);
    return of(reinterpret_cast<buffer*>(tape[1]), tape[2], leaf.element_bytes, leaf.rank, tape + 3,
              tape + 3 + leaf.rank);
  }

  footprint print() const { return {address, element_bytes, 3, extents, strides}; }
  access use(bool write) const { return {owner, span_of(address, element_bytes, extents, strides, 3, 1), write}; }

  /// Whether `inner` is all of it but a ring on the last `rank` axes.
  bool surrounds(const grid_field& inner, int rank, int ring) const {
    index_t first = address;
    for (int a = 3 - rank; a < 3; ++a) {
      if (extents[a] != inner.extents[a] + 2 * ring || (inner.extents[a] != 1 && strides[a] != inner.strides[a]))
        return false;
      first += ring * strides[a];
    }
    return first == inner.address;
  }

  /// In a grid that has `margin` more cells at each end of its last `rank` axes.
  field_place placed(int rank, int margin, int chunk) const {
    index_t origin = address;
    for (int a = 3 - rank; a < 3; ++a) origin -= margin * strides[a];
    const index_t bytes = element_bytes * chunk, alignment = smallest<index_t>(16, bytes & -bytes);
    return {reinterpret_cast<char*>(origin),
            {strides[0], strides[1], strides[2]},
            margin,
            strides[2] == element_bytes && (origin | strides[0] | strides[1]) % alignment == 0};
  }
};

template <class Rule, class = typename Rule::all>
class rule_fields;
template <class Rule, int... K>
class rule_fields<Rule, indices<K...>> {
  template <int Field>
  using operand = typename Rule::template operand<Field>;
  static constexpr int rank = Rule::rank, count = sizeof...(K);

 public:
  static constexpr int rings[] = {operand<K>::ring...};

  template <class X, class... D>
  explicit rule_fields(const X& x, const D&... destinations)
      : root(unboxed(internals::node(x).values.words)), to{grid_field::of(internals::ref(destinations))...} {
    const index_t* tape = first_operand(root);
    for (int k = 0; k < count; ++k, tape = end_of_formula(tape)) {
      tapes[k] = unboxed(tape);
      if (step_at(tapes[k]).kind != step_kind::constant) from[k] = grid_field::of_leaf(first_leaf(tapes[k]));
    }
    const bool fits = x.size() != 0 && ((destinations.shape() == x.shape()) && ...);
    refusal = fits ? check_fields() : "the outputs have no cells, or others";
  }

  auto function() const {
    return detail::from_words<user_op<typename Rule::function, typename Rule::result>>(root + 1);
  }

  template <int Field>
  auto edges() const {
    using own = operand<Field>;
    return detail::from_words<stencil_op<typename own::element, rank, own::radius, own::modes>>(tapes[Field] + 1).edges;
  }

  const index_t* root;
  const index_t* tapes[count];
  grid_field from[count], to[Rule::outputs];  // A scalar has no owner.
  const char* refusal;  // Why each step must be a statement, or null. That reports whatever is wrong with it.

 private:
  const char* check_fields() const {
    constexpr bool is_stencil[] = {operand<K>::is_stencil...};
    for (int k = 0; k < count; ++k) {
      if (from[k].owner == nullptr && step_at(tapes[k]).kind != step_kind::constant) return "an operand has no memory";
      if (k < Rule::outputs && (!from[k].surrounds(to[k], rank, rings[k]) || overlaps_itself(to[k].print())))
        return "the function's first operands are not the outputs";
      for (int a = 3 - rank; a < 3 && is_stencil[k]; ++a) {
        if (from[k].extents[a] != to[0].extents[a] + 2 * rings[k]) return "a stencil is broadcast";
        if (Rule::mirrors(a) && to[0].extents[a] <= Rule::radius) return "a mirror image is wider than the grid";
      }
      for (int o = 0; o < Rule::outputs && from[k].owner != nullptr; ++o) {
        if (o != k && may_overlap(from[k].print(), to[o].print(), quick_search))
          return "an output overlaps another operand";
      }
    }
    return nullptr;
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
