// How the ranks find out, with one small sum before a collective, whether they all make the same call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "../core/error.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// One rank's words, or their sum over the ranks. Its size never varies, so ballots match whatever the calls are.
struct ballot {
  static constexpr int words = 5;

  std::uint64_t fingerprint = 0;  // Of the call's description.
  std::uint64_t refusals = 0;     // 1 on a rank that throws instead of making the call.
  std::uint64_t refuser = 0;      // That rank's number.
  std::uint64_t ahead = 0;        // 1 on a rank that has queued the call without waiting for the sum.
  std::uint64_t serial = 0;  // Grows with each of a rank's ballots, where a stale sum has to be told from a new one.

  static ballot for_call(std::string_view call) { return {.fingerprint = std::hash<std::string_view>{}(call)}; }
  static ballot refusal_by(int rank) { return {.refusals = 1, .refuser = static_cast<std::uint64_t>(rank)}; }
};
static_assert(sizeof(ballot) == ballot::words * sizeof(std::uint64_t));

/// Why a call cannot go on, or nothing if it can.
inline std::string objection(const std::string& call, const ballot& own, const ballot& total, int ranks) {
  if (total.refusals == 1) return text(call, ": rank ", total.refuser, " cannot take part; its own exception says why");
  if (total.refusals != 0)
    return text(call, ": ", total.refusals, " ranks cannot take part; their own exceptions say why");
  if (total.fingerprint != own.fingerprint * static_cast<std::uint64_t>(ranks))
    return text(call, ": another rank's call differs; all must make the same, with the same shapes and element types");
  return {};
}

}  // namespace ingot::inline INGOT_ABI::detail
