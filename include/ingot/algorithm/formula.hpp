// Elementwise expressions in forms that cost CUB's kernels no index arithmetic: as a function of the position, if their
// arrays are all contiguous, or as a function of the element, if there is only one array, as in `compress(a, a > 0)`.
#pragma once

#include "../graph/values.hpp"
#include "job.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Whether every distinct step of an expression passes a test.
template <class E, class Test>
constexpr bool every_step(Test holds) {
  if constexpr (!is_too_large<E>) {
    const auto& found = structure_of<typename E::node_type::graph>::table;
    for (int k = 0; k < found.step_count; ++k) {
      if (!holds(*found.steps[k].facts)) return false;
    }
  }
  return true;
}

/// Whether an expression is built from nothing but scalar functions, constants and arrays.
template <class E>
inline constexpr bool is_formula = detail::every_step<E>([](const step_facts& step) {
  return step.kind <= step_kind::constant || step.kind == step_kind::apply || step.kind == step_kind::term;
});

/// Whether its arrays all have the type of `Array`.
template <class E, class Array>
inline constexpr bool is_formula_of =
    is_formula<E> && detail::every_step<E>([](const step_facts& step) {
      return step.kind != step_kind::leaf || same_address(&step, &leaf_step<value_of<Array>, rank_of<Array>>::facts) ||
             same_address(&step, &dense_leaf_step<value_of<Array>, rank_of<Array>>::facts);
    });

/// Whether each array on a tape holds its element for a row-major position at that position, and unless `only` is null,
/// starts there.
inline bool is_dense(const index_t* tape, index_t size, const void* only) {
  value_graph values;
  values.read(tape, true);
  for (int v = 0; v < values.size(); ++v) {
    const step_facts* step = values[v].step;
    if (step == nullptr || step->kind != step_kind::leaf) continue;
    const index_t* extents = values[v].payload + 2;
    index_t count = 1;
    for (int a = step->rank - 1; a >= 0; count *= extents[a--]) {
      if (extents[a] > 1 && extents[step->rank + a] != count) return false;
    }
    if (count != size || (only != nullptr && values[v].payload[1] != reinterpret_cast<index_t>(only))) return false;
  }
  return true;
}

template <class E>
bool is_dense(const E& e, const void* only = nullptr) {
  return is_dense(detail::tape_of(internals::node(e)).words, e.size(), only);
}

struct dense_position : position<scalar_style, 0> {
  index_t number;

  template <class T>
  INGOT_INLINE compute_t<T> element_of(char* first) const {
    return detail::load_one<T>(first + number * index_t{sizeof(T)});
  }
};

template <class Element>
struct known_element : position<scalar_style, 0> {
  Element element;

  template <class T>
  INGOT_INLINE compute_t<T> element_of(char*) const {
    return detail::convert<compute_t<T>>(element);
  }
};

template <class Function>
struct dense_formula {
  using type = typename Function::type;

  Function function;

  INGOT_INLINE type operator()(index_t number) const { return function(dense_position{{}, number}); }
};

template <class Function>
struct element_formula {
  Function function;

  template <class Element>
  INGOT_INLINE auto operator()(Element x) const {
    return function(known_element<Element>{{}, x});
  }
};

/// A formula of one array as a function of that array's element.
template <class Backend, class E>
auto function_of_element(job<Backend>& work, const E& e) {
  return element_formula<decltype(work.function(e))>{work.function(e)};
}

/// A reader of a dense formula.
template <class Backend, class E>
auto dense_reader(job<Backend>& work, const E& e) {
  if constexpr (stored<E>) {
    return pointer_reader<value_of<E>>{work.use(internals::ref(e), false)};
  } else {
    return dense_formula<decltype(work.function(e))>{work.function(e)};
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
