// What the examples share: sizes from the command line, the check for a GPU, and a timer.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ingot/ingot.hpp>

/// The argument at `position`, or `otherwise` if there is none. Ends the program unless it is a positive `int`.
inline int count_argument(int argc, char** argv, int position, int otherwise) {
  if (argc <= position) return otherwise;
  const char* text = argv[position];
  const char* end = text + std::strlen(text);
  int value = 0;
  if (std::from_chars(text, end, value).ptr == end && value > 0) return value;
  std::fprintf(stderr, "Argument %d must be a whole number from 1 to 2^31 - 1, not '%s'\n", position, text);
  std::exit(2);
}

/// Without a GPU, says why there is none and ends the program with the status of a skipped test.
inline void require_gpu() {
  if (ingot::device_count() > 0) return;
  std::fputs(ingot::system_report().c_str(), stdout);
  std::exit(77);
}

/// The least time, in seconds, that any of some runs takes until the GPU has finished it.
template <class Run>
double best_seconds(int runs, const Run& run) {
  double best = 1e9;
  for (int k = 0; k < runs; ++k) {
    ingot::synchronize();
    const auto start = std::chrono::steady_clock::now();
    run();
    ingot::synchronize();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}
