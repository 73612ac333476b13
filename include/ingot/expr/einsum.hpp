// Einstein's summation, with subscripts that are read at compile time.
#pragma once

#include "contraction.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

template <std::size_t N>
struct subscripts {
  char text[N]{};

  constexpr subscripts(const char (&literal)[N]) {
    for (std::size_t k = 0; k < N; ++k) text[k] = literal[k];
  }
};

/// Where the axes of some operands stand in their product: the result's come first, and then the summed ones.
template <int Count>
struct einsum_layout {
  enum class problem { none, syntax, operands, rank, output, size };

  problem found = problem::none;
  int axes = 0, kept = 0;
  int place[Count][max_rank]{};

  constexpr einsum_layout(const char* text, const int (&ranks)[Count]) {
    for (int k = 0; k < Count && found == problem::none; ++k) {
      if (k > 0 && *text++ != ',') found = problem::operands;
      if (found == problem::none) read_operand(text, place[k], ranks[k]);
    }
    if (found == problem::none) *text == ',' ? void(found = problem::operands) : read_result(text);
    for (int label = 0; label < labels; ++label) {
      if (uses_[label] > 0 && number_[label] == 0) number_[label] = ++axes;
    }
    if (found == problem::none && axes > max_rank) found = problem::size;
    for (auto& operand : place) {
      for (int& own : operand) own = number_[own] - 1;
    }
  }

 private:
  // A label is a letter's code. The axes under `...` are `max_rank - 1` and down from the last, so that they broadcast.
  static constexpr int labels = 'z' + 1;

  /// Reads labels up to a comma, an arrow or the end, with -1 for `...`. Returns their number.
  constexpr int read_term(const char*& text, int (&out)[max_rank + 1], bool& open) {
    int count = 0;
    for (; *text != 0 && *text != ',' && *text != '-' && found == problem::none; ++text) {
      if (*text == ' ') continue;
      const bool dots = !open && text[0] == '.' && text[1] == '.' && text[2] == '.';
      if (!dots && !(*text >= 'a' && *text <= 'z') && !(*text >= 'A' && *text <= 'Z')) {
        found = problem::syntax;
      } else if (count > max_rank) {
        found = problem::size;
      } else {
        out[count++] = dots ? -1 : *text;
      }
      open = open || dots;
      text += dots ? 2 : 0;
    }
    return count;
  }

  constexpr void read_operand(const char*& text, int* own, int rank) {
    int term[max_rank + 1]{};
    bool open = false;
    const int count = read_term(text, term, open);
    if (found == problem::none && (open ? count - 1 > rank : count != rank)) found = problem::rank;
    for (int k = 0; k < count && found == problem::none; ++k) {
      if (term[k] >= 0) ++uses_[*own++ = term[k]];
      for (int left = term[k] < 0 ? rank - count + 1 : 0; left > 0; --left) ++uses_[*own++ = max_rank - left];
    }
  }

  constexpr void keep(int label) { number_[label] = kept = ++axes; }
  constexpr void keep_dots() {
    for (int label = 0; label < max_rank; ++label) {
      if (uses_[label] > 0) keep(label);
    }
  }

  /// With no arrow, the result has the axes under `...`, and then the letters that occur once, in order.
  constexpr void read_result(const char* text) {
    if (*text == 0) {
      keep_dots();
      for (int label = max_rank; label < labels; ++label) {
        if (uses_[label] == 1) keep(label);
      }
      return;
    }
    if (text[1] != '>') return void(found = problem::syntax);
    text += 2;
    int term[max_rank + 1]{};
    bool open = false;
    const int count = read_term(text, term, open);
    if (found != problem::none) return;
    if (*text != 0) return void(found = problem::syntax);
    if (!open && uses_[max_rank - 1] > 0) found = problem::output;
    for (int k = 0; k < count; ++k) {
      if (term[k] >= 0 && (uses_[term[k]] == 0 || number_[term[k]] != 0)) found = problem::output;
      term[k] < 0 ? keep_dots() : keep(term[k]);
    }
  }

  int uses_[labels]{};
  int number_[labels]{};  // One more than a label's place.
};

template <subscripts Text, int... Ranks>
struct einsum_of {
  static constexpr int ranks[sizeof...(Ranks)] = {Ranks...};
  static constexpr einsum_layout<sizeof...(Ranks)> layout{Text.text, ranks};

  using problem = typename einsum_layout<sizeof...(Ranks)>::problem;
  static_assert(layout.found != problem::syntax, "Ingot: einsum's subscripts are letters, commas, ... and one ->");
  static_assert(layout.found != problem::operands, "Ingot: einsum needs one group of subscripts for each operand");
  static_assert(layout.found != problem::rank, "Ingot: einsum needs one subscript for each axis of an operand");
  static_assert(layout.found != problem::output,
                "Ingot: einsum's result must name only subscripts of the operands, each once, and ... if they have it");
  static_assert(layout.found != problem::size, "Ingot: the result's axes and the summed ones must be 8 at most");
  static constexpr bool valid = layout.found == problem::none;

  /// Also stretches `all` to the operand's extents, or throws `shape_error`.
  template <int K, class T, class E, int M, int... A>
  static auto factor(const E& e, shape<M>& all, indices<A...>) {
    auto own = detail::placed<M, layout.place[K][A]...>(e);
    if (((own.shape()[layout.place[K][A]] != e.shape()[A]) || ...) || !detail::stretch(all, own.shape()))
      fail<shape_error>("einsum: in ", +Text.text, ", operand ", K, " of shape ", e.shape(),
                        " gives a subscript a second extent");
    if constexpr (std::is_same_v<value_of<E>, T>) {
      return own;
    } else {
      return ingot::cast<T>(std::move(own));
    }
  }

  template <int... K, class... E>
  static auto product(indices<K...>, const E&... e) {
    auto all = detail::filled<layout.axes>(1);
    record<decltype(factor<K, common_t<E...>>(e, all, indices_below<Ranks>{}))...> each{
        {factor<K, common_t<E...>>(e, all, indices_below<Ranks>{})}...};
    return detail::add_up_last<layout.axes - layout.kept>((... * std::move(detail::field_at<K>(each))));
  }
};

}  // namespace detail

/// NumPy's `einsum` as one fused reduction: `einsum<"bij,bjk->bik">(a, b)`. Subscripts may repeat, hold `...`, and
/// leave out the result. An extent of 1 broadcasts, and any other mismatch throws `shape_error`. It takes as many steps
/// as the product of all the subscripts' extents, so split a chain of products, and for large matrices use `matmul`.
template <detail::subscripts Text, expression... E>
  requires(sizeof...(E) > 0)
auto einsum([[maybe_unused]] const E&... operands) {
  using how = detail::einsum_of<Text, E::rank...>;
  if constexpr (how::valid) {
    return how::product(detail::indices_below<sizeof...(E)>{}, operands...);
  } else {
    return detail::refused_expression();
  }
}

}  // namespace ingot::inline INGOT_ABI
