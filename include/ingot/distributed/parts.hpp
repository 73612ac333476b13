// Each rank's *part* of a statement is an ordinary statement. This plans what the parts read, and runs one of them.
#pragma once

#include "halos.hpp"
#include "needs.hpp"
#include "sections.hpp"

namespace ingot::inline INGOT_ABI::detail {

using part_visitor = callback<const local_statement&>;

/// Works out the results that a formula takes from all the ranks. Each is worked out once in a statement.
inline void evaluate_results(const distributed_values& values, collective_run& run) {
  for (const auto [result, live] : values.results) {
    if (std::ranges::find(run.evaluated, result) != run.evaluated.end()) continue;
    result->evaluate(run, live);
    run.evaluated.push_back(result);
  }
}

/// The plan of a statement, which `fill` makes unless it is known. `more` adds what the values leave out.
inline std::shared_ptr<const statement_plan> plan_for(distributed_values& values, callback<statement_key&> more,
                                                      callback<statement_plan&> fill) {
  statement_key key;
  describe(values, key);
  more(key);
  return values.group()->plans.find(key, fill);
}

/// `part_of(rank, visit)` calls `visit` if the rank has a part. The form is chosen for the `whole`, so that all the
/// ranks take the same.
inline void plan_parts(statement_plan& plan, distributed_values& values, const local_statement& whole,
                       callback<int, part_visitor> part_of) {
  if (whole.code.add_stored_terms != nullptr) plan.form = &form_for(whole.code, whole.tapes, whole.to);
  for (int rank = 0; rank < values.group()->size; ++rank) {
    part_of(rank, [&](const local_statement& part) {
      const formula_sections sections(part, plan.form);
      row_needs needs(values);
      std::vector<int> roots;
      for (const index_t* tape : sections.tapes) roots.push_back(needs.read(tape));
      for (const auto& [number, term] : sections.terms) needs.read_term(number, term.tape);

      part.code.for_each_destination(part.to, [&](const destination& to, int axes, int output) {
        needs.add(roots[static_cast<std::size_t>(output)], axes, to.origin, to.extents);
      });
      needs.add_folds();
      std::vector<term_layout> terms;
      for (auto term = sections.terms.rbegin(); term != sections.terms.rend(); ++term)
        terms.push_back(needs.add_term(term->first));
      if (rank == values.group()->rank) plan.terms.assign(terms.rbegin(), terms.rend());
      for (int k = 0; k < values.shards.size(); ++k) plan_moves(plan.moves, values, k, rank, needs.rows(k));
    });
  }
}

/// The memory of a statement's stored terms. Each is freed after its last reader.
class term_memory {
 public:
  term_memory(rank_group& group, int device, dry_run* dry) : group_(group), device_(device), dry_(dry) {}

  buffer& add(const formula_sections::term& term, const term_layout& layout) {
    const auto bytes = static_cast<std::size_t>(layout.bytes());
    std::shared_ptr<buffer> made;
    if (dry_ != nullptr) {
      made = dry_->imaginary(bytes, device_);
      made->bytes = static_cast<std::size_t>(layout.used_bytes().count());
      const std::size_t reused = smallest(made->bytes, freed_);
      dry_->note_temporary(made->bytes, term.name, because::repeated);
      dry_->told.temporary_bytes -= reused, freed_ -= reused;
    } else {
      made = layout.is_sparse() ? group_.scratch.take(layout.used_bytes(), device_) : allocate(bytes, device_);
    }
    return *by_last_reader_.emplace(term.last_reader, std::move(made))->second;
  }

  void free_after(int reader) {
    const auto [first, last] = by_last_reader_.equal_range(reader);
    for (auto own = first; own != last; ++own) freed_ += own->second->bytes;
    by_last_reader_.erase(first, last);
  }

 private:
  rank_group& group_;
  int device_;
  dry_run* dry_;
  std::size_t freed_ = 0;  // For `explain`, which counts reused bytes once.
  std::multimap<int, std::shared_ptr<buffer>> by_last_reader_;
};

/// Runs this rank's part, once the rows that it reads are there.
inline void run_part(const local_statement& part, const statement_plan& plan, rank_group& group, int device,
                     dry_run* dry) {
  if (plan.form == nullptr) return run_compiled(part.code, device, dry, part.tapes, part.to);
  const formula_sections sections(part, plan.form);
  INGOT_ASSERT(sections.terms.size() == plan.terms.size());
  term_memory room(group, device, dry);
  auto layout = plan.terms.begin();
  for (const auto& numbered : sections.terms) {
    const formula_sections::term& term = numbered.second;
    buffer& memory = room.add(term, *layout);
    layout->for_each_window([&](const index_t* origin, const index_t* extents) {
      char* first = static_cast<char*>(memory.data) + layout->offset_of(origin);
      const destination to{&memory, first, extents, layout->strides(), term.section->leaf.element_bytes, true, origin};
      run_compiled(term.section->code, device, dry, &term.tape, &to);
    });
    constexpr index_t corner[max_rank]{};
    term.place(memory, layout->offset_of(corner), layout->strides());
    room.free_after(numbered.first);
    ++layout;
  }
  run_compiled(sections.last, device, dry, sections.tapes.begin(), part.to);
}

}  // namespace ingot::inline INGOT_ABI::detail
