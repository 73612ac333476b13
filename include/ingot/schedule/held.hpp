// The launches of a statement with several wait until all have their memory, so that a refusal leaves nothing written.
#pragma once

#include <span>

#include "arguments.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The outermost one of a statement takes the launches that are planned while it lives.
class held_launches {
 public:
  explicit held_launches(statement& run, bool wanted = true) : run_(run) {
    if (wanted && run.held == nullptr && run.device != host_device) run.held = this;
  }
  held_launches(const held_launches&) = delete;
  held_launches& operator=(const held_launches&) = delete;
  ~held_launches() {
    if (run_.held == this) run_.held = nullptr;
  }

  INGOT_COMPACT void add(const backend_calls& backend, launch_config config, std::span<const char> arguments,
                         const access_list& accesses) {
    if (backend.reserve != nullptr) backend.reserve(config, run_);
    const auto bytes = static_cast<int>(arguments.size());
    launches_.add() = {&backend, config, arguments_.extend(bytes), bytes, accesses_.size(), accesses.size()};
    std::memcpy(arguments_.end() - bytes, arguments.data(), arguments.size());
    for (const access& use : accesses) accesses_.add() = use;
  }

  INGOT_COMPACT void start() {
    for (const entry& next : launches_) {
      argument_buffer arguments;
      std::memcpy(arguments.bytes, arguments_.begin() + next.first_byte, static_cast<std::size_t>(next.bytes));
      access_list accesses;
      accesses.assign(accesses_.begin() + next.first_access, next.access_count);
      next.backend->start(next.config, arguments.bytes, accesses, run_.device);
    }
  }

 private:
  struct entry {
    const backend_calls* backend;
    launch_config config;
    int first_byte, bytes, first_access, access_count;
  };

  statement& run_;
  table<entry, 2> launches_;
  table<char, 1024> arguments_;
  access_list accesses_;
};

}  // namespace ingot::inline INGOT_ABI::detail
