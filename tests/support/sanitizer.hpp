// What the tests tell AddressSanitizer. The functions are null in a program without it, and not every compiler comes
// with its headers.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** frames, const void* stack, std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* frames, const void** old_stack, std::size_t* old_bytes);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
