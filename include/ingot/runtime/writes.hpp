// How a write becomes known to the expressions that read its memory, and to a capture.
#pragma once

#include "buffer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Notes a write of some distinct elements. Strides count elements. A write that is `queued` may be only recorded.
void note_write(buffer* memory, const void* first, index_t element_bytes, int rank, const index_t* extents,
                const index_t* strides, bool queued);

/// Notes that the caller has a reference to a host element, through which it may write.
void note_lending(buffer& memory, const void* element, std::size_t bytes);

}  // namespace ingot::inline INGOT_ABI::detail
