// The stored terms of a formula as values, and the choice between its two forms.
#pragma once

#include "build.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct stored_value {
  int value;
  const compiled_section* section;
};
using section_list = table<stored_value, 8>;

/// Lists the values that a form stores, each after those that it reads. Terms of one structure share a node, so the
/// walk goes down the nodes and the values together.
class section_finder {
 public:
  section_finder(const value_graph& values, const compiled_formula& formula, const compiled_form& chosen)
      : values_(values), formula_(formula), form_(chosen) {}

  INGOT_COMPACT section_list find(const int* roots) {
    last_visit_.assign(values_.size(), -1);
    for (int o = 0; o < formula_.output_count && form_.nodes != nullptr; ++o) walk(formula_.root_nodes[o], roots[o]);
    return found_;
  }

 private:
  struct visit {
    int node, earlier;
  };

  // NOLINTNEXTLINE(misc-no-recursion)
  INGOT_COMPACT void walk(int n, int value) {
    const formula_node& node = form_.nodes[n];
    if (node.arity == 0 && node.section < 0) return;
    if (node.is_term) return walk(formula_.node_args[node.first_arg], value);
    for (int k = last_visit_[value]; k >= 0; k = visits_[k].earlier) {
      if (visits_[k].node == n || (node.section >= 0 && form_.nodes[visits_[k].node].section >= 0)) return;
    }
    const int number = visits_.size();
    visits_.add() = {n, std::exchange(last_visit_[value], number)};
    for (int k = 0; k < node.arity; ++k) walk(formula_.node_args[node.first_arg + k], values_.arg(value, k));
    if (node.section >= 0) found_.add() = {value, form_.sections + node.section};
  }

  const value_graph& values_;
  const compiled_formula& formula_;
  const compiled_form& form_;
  table<int, 64> last_visit_;
  table<visit, 64> visits_;
  section_list found_;
};

/// What one kernel has to do, in the units of compile/cost.hpp.
struct section_work {
  double instructions = 0, loads = 0, bytes = 0;

  double time() const { return launch_cost + largest(instructions, cache_cost * loads, byte_cost * bytes); }
};

/// Adds up the work of a section from its roots down. Uses of a value at one place share its evaluation.
class work_counter {
 public:
  work_counter(const value_graph& values, const value_bounds& bounds, const section_list& stored)
      : values_(values), bounds_(bounds) {
    uses_.assign(values.size(), {});
    for (const stored_value& own : stored) uses_[own.value].is_stored = true;
  }

  void write(int root, double elements, int element_bytes) {
    uses_[root].plain = largest(uses_[root].plain, elements);
    uses_[root].places = 1;
    work_.bytes += elements * element_bytes;
  }

  /// `own` is the stored value that the section computes, or -1.
  INGOT_COMPACT section_work count(int own) {
    for (int v = values_.size() - 1; v >= 0; --v) {
      const double evaluations = uses_[v].plain + uses_[v].shifted;
      if (evaluations == 0) continue;
      const step_facts& step = *values_[v].step;
      if (step.kind == step_kind::leaf || step.kind == step_kind::segments || (uses_[v].is_stored && v != own)) {
        read(v, step, evaluations);
      } else {
        compute(v, step, evaluations);
      }
    }
    for (const traffic& array : arrays_) work_.bytes += array.bytes;
    return work_;
  }

 private:
  struct use_count {
    double plain, shifted;
    double places;  // At which slices and windows read one element, with no gather between.
    bool is_stored;
  };
  struct traffic {
    const void* array;
    double bytes;
  };

  /// The slices of one allocation count as the largest of them.
  void read(int v, const step_facts& step, double evaluations) {
    work_.instructions += load_cost * evaluations;
    work_.loads += evaluations;
    const void* array = step.kind == step_kind::leaf ? static_cast<const void*>(values_[v].owner()) : &values_[v];
    traffic* known = arrays_.begin();
    while (known != arrays_.end() && known->array != array) ++known;
    if (known == arrays_.end()) known = &(arrays_.add() = {array, 0});
    known->bytes = largest(known->bytes, smallest(evaluations, bounds_[v].elements()) * step.element_bytes);
  }

  void compute(int v, const step_facts& step, double evaluations) {
    const double elements = bounds_[v].elements(), places = uses_[v].places;
    if (step.kind == step_kind::reduce) {
      // Each place repeats it. Under a gather or a wide broadcast it is computed once.
      if (evaluations > tolerated_repeats * places * elements) evaluations = elements;
      for (int a = 0; a < step.rank; ++a)
        evaluations *= has_bit(step.axes, a) ? static_cast<double>(values_[v].payload[a]) : 1;
    }
    work_.instructions += evaluations * (step.kind == step_kind::reduce ? 1 : own_cost(step));
    for (int k = 0; k < step.arity; ++k) {
      const int arg = values_.arg(v, k);
      use_count& operand = uses_[arg];
      if (step.kind == step_kind::view || (step.kind == step_kind::gather && k == 0)) {
        operand.shifted += evaluations;
        if (step.kind == step_kind::view)
          operand.places += window_size(step) > 1 ? places * elements / bounds_[arg].elements() : places;
      } else {
        operand.places = largest(operand.places, places);
        operand.plain = largest(operand.plain, evaluations / (step.stacks ? step.arity : 1));
      }
    }
  }

  const value_graph& values_;
  const value_bounds& bounds_;
  table<use_count, 64> uses_;
  table<traffic, 8> arrays_;
  section_work work_;
};

struct form_estimate {
  double time = 0;
  double most_bytes = 0;  // That one section moves.
  double largest_temporary = 0;
};

INGOT_COMPACT inline form_estimate estimate(scheduler& state, const section_list& stored) {
  const value_bounds& bounds = state.bounds();
  form_estimate sum;
  const auto add = [&](const section_work& work) {
    sum.time += work.time();
    sum.most_bytes = largest(sum.most_bytes, work.bytes);
  };
  for (const stored_value& own : stored) {
    const int element_bytes = (*state.values)[own.value].step->element_bytes;
    work_counter section(*state.values, bounds, stored);
    section.write(own.value, bounds[own.value].elements(), element_bytes);
    add(section.count(own.value));
    sum.largest_temporary = largest(sum.largest_temporary, bounds[own.value].elements() * element_bytes);
  }
  work_counter last(*state.values, bounds, stored);
  state.formula->for_each_destination(state.destinations, [&](const destination& to, int rank, int output) {
    double elements = 1;
    for (int a = 0; a < rank; ++a) elements *= static_cast<double>(to.extents[a]);
    last.write(state.roots[output], elements, to.element_bytes);
  });
  add(last.count(-1));
  return sum;
}

inline bool is_quicker(const form_estimate& full, const form_estimate& lean) {
  return full.time < lean.time && full.largest_temporary <= largest(lean.most_bytes, free_temporary_bytes);
}

INGOT_COMPACT inline const compiled_form& quicker_form(scheduler& state) {
  const compiled_formula& formula = *state.formula;
  const auto cost = [&](const compiled_form& form) {
    return estimate(state, section_finder(*state.values, formula, form).find(state.roots));
  };
  return formula.full.nodes != nullptr && is_quicker(cost(formula.full), cost(formula.lean)) ? formula.full
                                                                                             : formula.lean;
}

}  // namespace ingot::inline INGOT_ABI::detail
