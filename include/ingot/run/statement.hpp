// One run of a statement or an algorithm: where it is, its temporaries, and where it reports a bad index.
#pragma once

#include "../expr/age.hpp"
#include "../schedule/code.hpp"
#include "explanation.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct statement : operation_context {
  explicit statement(int place, dry_run* explaining = nullptr) : dry(explaining) { device = place; }

  dry_run* dry;  // If not null, nothing runs and nothing is allocated.
  index_fault host_fault;

  /// Memory that lasts as long as the statement.
  buffer* temporary(index_t size, const char* what, const char* reason);

  /// Makes some other memory last as long.
  void keep(buffer& memory);

  index_fault* fault_note();
};

}  // namespace ingot::inline INGOT_ABI::detail
