// Which array variable holds which memory, so that graphs and live expressions can tell when their arrays have been
// replaced or swapped.
#pragma once

#include "buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

using seat_pointer = std::shared_ptr<variable_seat>;

/// The seat of the variable that holds some memory, made now if it has none. Needs the ordering mutex.
const seat_pointer& seat_of(buffer& memory);

/// The seat that an array has as its memory leaves it: null, unless one of those knows or is getting to know it.
seat_pointer seat_on_leaving(buffer* memory) noexcept;

/// Gives a variable's seat other memory, or none. With no seat, the variable takes over that of the memory.
void occupy(const seat_pointer& seat, buffer* memory) noexcept;

}  // namespace ingot::inline INGOT_ABI::detail
