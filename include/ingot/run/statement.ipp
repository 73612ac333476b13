// The functions that statement.hpp declares.
#pragma once

#include "../runtime/faults.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::cold, gnu::noinline]] INGOT_BODY buffer* statement::temporary(index_t size, const char* what,
                                                                     const char* reason) {
  const auto bytes = static_cast<std::size_t>(size);
  if (dry != nullptr) dry->note_temporary(bytes, what, reason);
  temporaries.push_back(dry == nullptr ? allocate(bytes, device) : dry->imaginary(bytes, device));
  return temporaries.back().get();
}

INGOT_BODY void statement::keep(buffer& memory) { temporaries.push_back(memory.shared_from_this()); }

INGOT_BODY index_fault* statement::fault_note() {
  return device == host_device || dry != nullptr ? &host_fault : detail::fault_note(device);
}

}  // namespace ingot::inline INGOT_ABI::detail
