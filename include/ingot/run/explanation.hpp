// What `explain` returns, and the words that it puts to a plan.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "../schedule/code.hpp"

namespace ingot::inline INGOT_ABI {

/// What a statement would do. It prints as one line for each kernel, pass and temporary, with the reason for it. The
/// wording may change between releases.
struct explanation {
  int kernels = 0;  ///< On the host, sweeps of the loops that stand in for kernels.
  int passes = 0;   ///< Sweeps over the operands, in all the kernels together.
  /// The number of `temporaries`, and as `temporary_bytes` the memory that they take, which later ones may reuse.
  int temporaries = 0;
  std::size_t temporary_bytes = 0;
  /// What this rank would receive of distributed arrays' rows.
  std::size_t fetched_bytes = 0;
  /// The lines with the reasons.
  std::string steps;
  int depth = 1;  ///< The most steps of `iterate` that share a launch.

  /// The counts and then the steps, as `<<` prints them.
  std::string str() const {
    return detail::text(kernels, kernels == 1 ? " kernel, " : " kernels, ", passes,
                        passes == 1 ? " pass, " : " passes, ", temporaries,
                        temporaries == 1 ? " temporary\n" : " temporaries\n", steps);
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const explanation& e) {
    return out << e.str();
  }
};

namespace detail {

struct references;
struct schedule;

/// An explanation in the making, with the plans behind it. The code that every statement runs reaches it through
/// pointers, so that only a file which explains something compiles it.
struct dry_run : launch_listener {
  dry_run();
  dry_run(const dry_run&) = delete;
  dry_run& operator=(const dry_run&) = delete;
  ~dry_run();

  struct described_launch {
    std::string kernel, passes;
    int sweeps;
  };

  explanation told;
  std::vector<launch_plan> plans;
  std::vector<described_launch> heard;  // Since the last schedule.
  std::uintptr_t next_address = std::uintptr_t{1} << 60;

  /// Adds the lines of the schedule whose launches it has heard of.
  void (*note_schedule)(dry_run&, const schedule& list, const references& known, statement& run);

  /// Memory at an aligned address that is nobody's.
  [[gnu::cold]] std::shared_ptr<buffer> imaginary(std::size_t bytes, int device);

  [[gnu::cold]] void note_temporary(std::size_t bytes, const char* what, const char* reason);

  /// A kernel that has no plan.
  [[gnu::cold]] void note_kernel(const char* operation, const char* what, bool sweeps);
};

}  // namespace detail
}  // namespace ingot::inline INGOT_ABI
