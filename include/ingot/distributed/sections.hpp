// A formula with stored terms, as one ordinary statement for each section.
//
//   auto g = heavy(u);   v = g(I - 1) + g(I + 1);   // becomes   t = heavy(u);   v = t(I - 1) + t(I + 1);
//
// The scheduler would give a term one box, which under a wrap is every row. Here each can have several windows. The
// kernels are those that a plain array's statement compiles. Only the tapes are new, with a leaf for each stored term.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "../graph/bounds.hpp"
#include "../run/compiled.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A statement that one rank runs alone.
struct local_statement {
  const compiled_formula& code;
  const index_t* const* tapes;
  const destination* to;
};

/// A section as a formula of its own. Like any formula's schedules, it lasts until the program ends.
struct lone_section {
  compiled_formula code;
  launch_cache cache;
  output_facts output;  // These two are for a stored term.
  step_facts leaf;

  /// `term` is null for the section of the outputs.
  static const lone_section& of(const compiled_formula& whole, const compiled_section& section,
                                const value_box* term = nullptr, int bytes = 0) {
    static std::mutex mutex;
    static auto& all = *new std::map<const compiled_section*, lone_section>;
    const std::lock_guard lock(mutex);
    const auto [place, is_new] = all.try_emplace(&section);
    lone_section& own = place->second;
    if (!is_new) return own;
    own.code = {whole.outputs, whole.output_count, whole.may_repeat, whole.reduces,
                whole.backend, &own.cache,         {section}};
    if (term == nullptr) return own;
    own.output = {term->rank, 0, 1, static_cast<unsigned>(bytes), false};
    own.code.outputs = &own.output, own.code.output_count = 1;
    own.leaf = {.kind = step_kind::leaf,
                .words = 3 + 2 * term->rank,
                .rank = term->rank,
                .axes = low_bits(term->rank),
                .value_bytes = bytes,
                .element_bytes = bytes,
                .is_stored = true};
    return own;
  }
};

// NOLINTBEGIN(misc-no-recursion)
class formula_sections {
 public:
  static constexpr int outputs = std::numeric_limits<int>::max();

  struct term {
    const lone_section* section;
    const char* name;
    int node;
    int last_reader;  // The number of a term, or `outputs`.
    index_t* leaf;    // The tape by which it is read. Until `place`, the address there is the term's number.
    const index_t* tape = nullptr;

    void place(buffer& memory, index_t offset, const index_t* strides) const {
      leaf[1] = reinterpret_cast<index_t>(&memory);
      leaf[2] = memory.whole().begin + offset;
      std::copy_n(strides, section->leaf.rank, leaf + 3 + section->leaf.rank);
    }
  };

  /// With no `form`, the outputs are the only section.
  formula_sections(const local_statement& whole, const compiled_form* form)
      : last(form == nullptr ? whole.code : lone_section::of(whole.code, form->last).code),
        whole_(whole.code),
        form_(form) {
    tapes.assign(whole.tapes, whole_.output_count);
    if (form == nullptr || form->nodes == nullptr) return;
    table<int, 8> roots;
    for (const index_t* tape : tapes) {
      const int root = values_.read(tape, true);
      roots.add() = root;
    }
    bounds_.measure(values_, values_.size());
    for (int o = 0; o < roots.size(); ++o) tapes[o] = tape_of(whole_.root_nodes[o], roots[o], outputs);
    for (auto own = terms.end(); own != terms.begin();) {  // Each may add earlier ones.
      --own;
      written_.clear();
      own->second.tape = computing(own->second.node, own->first, own->first);
    }
  }

  const compiled_formula& last;
  table<const index_t*, 8> tapes;  // Of the outputs.
  std::map<int, term> terms;       // A term's number is higher than those of the terms that it reads.

 private:
  /// Terms of one structure share a node, so the walk goes down the nodes and the values together.
  const index_t* tape_of(int n, int value, int reader) {
    const formula_node& node = form_->nodes[n];
    if (node.is_term) return tape_of(whole_.node_args[node.first_arg], value, reader);
    if (node.section < 0) return computing(n, value, reader);
    if (const auto known = terms.find(value); known != terms.end()) return known->second.leaf;
    const step_facts& step = *values_[value].step;
    const value_box& box = bounds_[value];
    const lone_section& section = lone_section::of(whole_, form_->sections[node.section], &box, step.element_bytes);
    index_t* leaf = begin_tape(section.leaf, 0);
    leaf[2] = value;
    std::copy_n(box.extents, box.rank, leaf + 3);
    leaf[section.leaf.words] = always_current;
    terms.emplace(value, term{&section, step.name != nullptr ? step.name : "a term", n, reader, leaf});
    return leaf;
  }

  /// A step with its operands in boxes, or the original tape if no stored term is under it.
  const index_t* computing(int n, int value, int reader) {
    const formula_node& node = form_->nodes[n];
    const value_graph::value& own = values_[value];
    if (node.arity == 0) return own.payload - 1;
    if (const auto known = written_.find({n, value}); known != written_.end()) return known->second;
    index_t* tape = begin_tape(*own.step, node.arity);
    index_t* boxes = std::copy_n(own.payload, own.step->words, tape + 1);
    for (int k = 0; k < node.arity; ++k) {
      boxes[2 * k + 1] =
          reinterpret_cast<index_t>(tape_of(whole_.node_args[node.first_arg + k], values_.arg(value, k), reader));
    }
    return written_[{n, value}] = tape;
  }

  /// The words after the first are 0.
  index_t* begin_tape(const step_facts& step, int boxes) {
    index_t* words = words_.emplace_back(static_cast<std::size_t>(1 + step.words + 2 * boxes)).data();
    words[0] = reinterpret_cast<index_t>(&step);
    return words;
  }

  const compiled_formula& whole_;
  const compiled_form* form_;
  value_graph values_;
  value_bounds bounds_;
  std::vector<std::vector<index_t>> words_;
  std::map<std::pair<int, int>, const index_t*> written_;  // In the current section, by node and value.
};
// NOLINTEND(misc-no-recursion)

}  // namespace ingot::inline INGOT_ABI::detail
