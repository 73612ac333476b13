// What an operation can ask of the statement in whose kernel it is about to be put.
#pragma once

#include <vector>

#include "../core/fault.hpp"
#include "../core/table.hpp"
#include "strided.hpp"

namespace ingot::inline INGOT_ABI::detail {

struct operation_context {
  int device;
  index_fault* fault = nullptr;  // Set for an operation that can fault.
  table<byte_range, 4> written;
  std::vector<std::shared_ptr<buffer>> temporaries;  // They last as long as the statement.
};

}  // namespace ingot::inline INGOT_ABI::detail
