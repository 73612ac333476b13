// The choice among a statement's kernels: by the layout of its operands, and by whether its terms fit their programs.
#pragma once

#include "../../../schedule/match.hpp"
#include "fit.hpp"
#include "styles.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct statement_kernels {
  kernel_set usual, rolled;
};

template <class Kernels, variant V>
constexpr const program_view* compiled_program() {
  if constexpr (Kernels::template is_compiled<V>()) {
    return &Kernels::template program<V>::view;
  } else {
    return nullptr;
  }
}

template <class Backend, class Kernels, int... V>
constexpr kernel_set kernel_set_of(indices<V...>) {
  return {Kernels::family,
          {detail::compiled_program<Kernels, static_cast<variant>(V)>()...},
          &Backend::template entries<Kernels, static_cast<variant>(V)...>,
          Kernels::family.staged ? &fit_staged : &fit_map};
}

template <class Backend, class Statement, bool Quick>
constexpr statement_kernels kernels_of() {
  constexpr indices_below<variant_count> all;
  statement_kernels made;
  if constexpr (!Statement::small) made.rolled = detail::kernel_set_of<Backend, rolled_kernels<Statement>>(all);
  if constexpr (usual_kernels<Statement, Quick>::shaping::facts.fits)
    made.usual = detail::kernel_set_of<Backend, usual_kernels<Statement, Quick>>(all);
  return made;
}

/// Leaves out the specialised kernels whose promises this launch does not keep. They all have one program.
inline kernel_family allowed_kernels(const kernel_set& set, binding& matched, const statement_tables& tables,
                                     int root) {
  kernel_family family = set.family;
  bool fits = true;
  for (int v = outer_strided_specialised; v < variant_count; ++v) {
    if (family.members[v].lanes == 0) continue;
    fits = fits && match(matched, set.programs[v], tables, root) && matched.complete;
    if (!fits || (family.members[v].resident && !matched.resides)) family.members[v].lanes = 0;
  }
  return family;
}

/// Plans a launch, and binds the program of its kernel. `target.kernels` is then the set that the kernel is in.
INGOT_COMPACT inline fitted_launch choose_kernel(launch_plan& plan, statement_tables& tables, binding& matched,
                                                 const statement_kernels& all, launch_target& target,
                                                 scratch_limits scratch) {
  for (target.kernels = all.usual.entries != nullptr ? &all.usual : &all.rolled;; target.kernels = &all.rolled) {
    const kernel_family family = allowed_kernels(*target.kernels, matched, tables, plan.root);
    const fitted_launch fitted = target.kernels->fit(plan, tables, family, target, scratch, gpu_tuning);
    if (match(matched, target.kernels->programs[plan.kernel], tables, plan.root)) {
      plan.terms = matched.program->mode;
      return fitted;
    }
    const int root = plan.root;
    plan = {};
    plan.root = root;
    arrange_outer(plan.outer, tables, root, false);
  }
}

}  // namespace ingot::inline INGOT_ABI::detail
