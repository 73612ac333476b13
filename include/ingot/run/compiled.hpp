// Gathers what a statement's type and a back end have compiled, for the code that runs every statement.
#pragma once

#include <atomic>

#include "../compile/split_reduction.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct cached_schedule;

/// The schedules that statements of one type have had. It has no destructor, so that those of globals can use it.
struct launch_cache {
  static constexpr int place_bits = 6;  // Enough for the levels of a multigrid cycle, or the alignments of rows.
  static constexpr int probes = 4;

  std::atomic<bool> busy{false};
  unsigned refused = 0;
  cached_schedule* entries[(1 << place_bits) + probes]{};
};

/// Writes the values on some tapes, one for each output.
void run_compiled(const compiled_formula& code, int device, dry_run* dry, const index_t* const* tapes,
                  const destination* to);

/// The form in which `run_compiled` would write them.
const compiled_form& form_for(const compiled_formula& code, const index_t* const* tapes, const destination* to);

/// Lowers a value of some extents for an algorithm to read, and fills in the arguments of `program`. Any reductions in
/// it but its loops are evaluated now. `accesses` then lists what reading it will touch. A vector's lanes lie `spacing`
/// apart along axis 0, or along the lines. Returns false, having done nothing, if a loop folds more than `longest_loop`
/// values or had better be materialised.
bool bind_reader(statement& run, const compiled_statement& code, const program_view& program, const index_t* tape,
                 const index_t* extents, index_t spacing, char* arguments, access_list& accesses,
                 index_t longest_loop = 0);

// As schedule/code.hpp describes them.
void fulfil_requests(scheduler& state, const compiled_statement& code, const statement_tables& user,
                     const request_list& requests);
const compiled_form& add_stored_terms(scheduler& state);
bool add_split_reduction(scheduler& state, const split_reduction_form& form, const int* values, const destination* to);

template <class Backend, class Statement>
const compiled_statement& compiled();

template <class Backend, class Graph, int Node>
void reduce_segments(statement& run, const index_t* payload, buffer& results);  // backend/segments.hpp

template <class Backend, class Statement, int Node>
constexpr compiled_statement::first_reduction first_reduction_at() {
  constexpr const auto& table = Statement::structure::table;
  if constexpr (table.steps[table.nodes[Node].step].facts->kind == step_kind::segments) {
    return {Node, nullptr, &reduce_segments<Backend, typename Statement::graph, Node>};
  } else {
    return {Node, &compiled<Backend, first_statement<Statement, Node>>};
  }
}

/// The statement that copies an array to another of its type.
template <class Backend, class T, int N>
using copy_statement = statement_type<graph_of_step<leaf_step<T, N>>, -1, Backend::on_device, store_step<N, 0, T>>;

template <class T, int N>
struct destination_type {};
template <int N, mask_list Short, class... T>
type_list<destination_type<T, N>...> destinations_of(store_step<N, Short, T...>);

template <class Backend, class Statement, class Stores = typename Statement::stores,
          class First = indices_below<first_reductions_of<Statement>.count>>
struct related_statements;
template <class Backend, class Statement, class... Stores, int... R>
struct related_statements<Backend, Statement, type_list<Stores...>, indices<R...>> {
  static constexpr compiled_statement::first_reduction first[] = {
      detail::first_reduction_at<Backend, Statement, first_reductions_of<Statement>.nodes[R]>()..., {-1, nullptr}};

  template <class List>
  struct copies_for;
  template <class... T, int... N>
  struct copies_for<type_list<destination_type<T, N>...>> {
    static constexpr compiled_statement::getter all[] = {
        &compiled<typename Backend::template copier<T>, copy_statement<Backend, T, N>>..., nullptr};
  };
  using copies = copies_for<
      std::conditional_t<Statement::is_whole, joined<decltype(detail::destinations_of(Stores{}))...>, type_list<>>>;
};

template <class Backend, class Statement, class = indices_below<Statement::output_count>>
struct compiled_split_reduction;
template <class Backend, class Statement, int... K>
struct compiled_split_reduction<Backend, Statement, indices<K...>> {
  /// Partial sums are few, so the general kernel will do.
  template <int Output>
  static constexpr compiled_statement::getter finisher() {
    if constexpr (split_reduction_output<Statement, Output>::sums_columns) {
      return &compiled<typename Backend::template copier<float>, finishing_statement<Statement, Output>>;
    } else {
      return nullptr;
    }
  }
  static constexpr compiled_statement::getter finishers[] = {finisher<K>()...};
  static constexpr split_reduction_form form{
      &add_split_reduction, &compiled<Backend, typename split_reduction_of<Statement>::sweep>, finishers};
};

template <class Backend>
inline constexpr bool builds_quickly = requires { requires Backend::quick; };

template <class Backend, class Statement>
const compiled_statement& compiled() {
  constexpr bool fits = sure_program<Statement>::facts.fits;
  static_assert(
      fits,
      "Ingot: this statement is too large for one kernel; move part of it into elementwise, or store a term with eval");
  static_assert(!Statement::sites.stores_tuple,
                "Ingot: a recurrence of tuples cannot be used in this way; take its members with get<I> first");
  using related = related_statements<Backend, Statement>;
  static constexpr compiled_statement code = [] {
    compiled_statement made{Statement::facts,         Statement::sites.sites,  Statement::sites.args,
                            Statement::sites.outputs, Statement::output_count, Statement::steps,
                            related::first,           related::copies::all};
    if constexpr (first_reductions_of<Statement>.count != 0) made.fulfil = &fulfil_requests;
    if constexpr (fits && !Statement::facts.reader && !Statement::sites.stores_tuple) {
      if constexpr (Statement::facts.staged && !Statement::small)
        made.staged_program = &merged_program<Statement>::view;
      made.kernels = &Backend::template kernels<Statement>;
      made.backend = &Backend::calls;
      if constexpr (!builds_quickly<Backend> && Backend::calls.has_threads && detail::has_split_reduction<Statement>())
        made.split_reduction = &compiled_split_reduction<Backend, Statement>::form;
    }
    return made;
  }();
  return code;
}

}  // namespace ingot::inline INGOT_ABI::detail
