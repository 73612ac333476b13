// Checks of what one part of Ingot relies on another for. They are compiled only with INGOT_ASSERTIONS, as in the
// tests.
#pragma once

#include "config.hpp"

#if defined(INGOT_ASSERTIONS) && !defined(__CUDA_ARCH__)
#include <cstdio>
#include <cstdlib>

namespace ingot::inline INGOT_ABI::detail {

[[noreturn, gnu::cold]] inline void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: a fault in Ingot itself: %s is false\n", file, line, condition);
  std::abort();
}

}  // namespace ingot::inline INGOT_ABI::detail

#define INGOT_ASSERT(...) ((__VA_ARGS__) ? void() : ::ingot::detail::assertion_failed(#__VA_ARGS__, __FILE__, __LINE__))
#else
#define INGOT_ASSERT(...) void()
#endif
