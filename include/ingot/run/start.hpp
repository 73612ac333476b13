// Runs a schedule: gets all its memory, puts this run's addresses and constants in its launches, and starts them.
#pragma once

#include "../schedule/schedule.hpp"
#include "statement.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Room for the arguments of any program.
struct argument_buffer {
  alignas(128) char bytes[max_program_bytes];
};

/// Fills in the fields of a copy of a launch's arguments.
inline void fill_in(const schedule& list, const schedule::launch& own, const references& known, statement& run,
                    char* arguments) {
  for (const argument_field& field : schedule::among(list.fields, own.fields)) {
    if (field.step == nullptr) {
      move_address(arguments + field.at, known.anchors[field.source].address);
      continue;
    }
    const index_t* payload = field.source < 0 ? nullptr : known.payloads[field.source];
    const step_facts& facts = *field.step->facts;
    if (field.step->write == nullptr) {
      std::memcpy(arguments + field.at, known.payloads[field.source], static_cast<std::size_t>(facts.value_bytes));
    } else {
      if (facts.can_fault && run.fault == nullptr) run.fault = run.fault_note();
      field.step->write(payload, arguments + field.at, run);
    }
  }
}

inline void copy_arguments(char* to, const char* all, const schedule::launch& own) {
  std::memcpy(to, all + own.arguments.first, static_cast<std::size_t>(own.arguments.count));
}

inline void list_accesses(access_list& accesses, const schedule& list, const schedule::launch& own,
                          const references& known) {
  for (const schedule::anchored_access& use : schedule::among(list.accesses, own.accesses)) {
    const references::anchor at = known.anchors[use.anchor];
    accesses.add() = {at.owner, {at.address + use.bytes.begin, at.address + use.bytes.end}, use.write};
  }
}

/// On the host a launch is over when it returns, and a bad index that it met stops those after it.
inline void start_launch(const schedule& list, const schedule::launch& own, launch_config config,
                         const references& known, statement& run, char* arguments) {
  for (int s = 0; s < config.ahead.count; ++s)
    config.ahead.streams[s].begin += known.anchors[own.stream_anchors[s]].address;
  access_list accesses;
  list_accesses(accesses, list, own, known);
  own.backend->start(config, arguments, accesses, run.device);
  run.host_fault.report();
}

/// Whatever can fail for want of memory comes before the first launch, so that a refusal leaves nothing written.
/// Segments get theirs as they run, but write only temporaries.
[[gnu::noinline]] inline void start_several(const schedule& list, references& known, statement& run, char* arguments) {
  const int first_anchor = known.anchors.size();
  for (int t = 0; t < list.temporaries.size(); ++t) {
    const schedule::temporary& own = list.temporaries[t];
    buffer* memory = own.block == t
                         ? run.temporaries.emplace_back(allocate(static_cast<std::size_t>(own.room), run.device)).get()
                         : known.anchors[first_anchor + own.block].owner;
    known.anchors.add() = {memory, memory->whole().begin};
  }
  table<char, 4096> filled;
  table<launch_config, 4> configs;
  filled.assign(list.arguments.begin(), list.arguments.size());
  for (const schedule::launch& own : list.launches) {
    launch_config& config = configs.add() = own.config;
    if (own.backend == nullptr) continue;
    fill_in(list, own, known, run, filled.begin() + own.arguments.first);
    if (own.backend->reserve != nullptr) own.backend->reserve(config, run);
  }
  for (int k = 0; k < list.launches.size(); ++k) {
    const schedule::launch& own = list.launches[k];
    if (own.call != nullptr) {
      own.call(run, known.payloads[list.fields[own.fields.first].source],
               *known.anchors[list.accesses[own.accesses.first].anchor].owner);
    } else if (own.backend != nullptr) {
      copy_arguments(arguments, filled.begin(), own);
      start_launch(list, own, configs[k], known, run, arguments);
    }
  }
}

/// Adds the anchors of the temporaries to `known`.
inline void start_schedule(const schedule& list, references& known, statement& run) {
  argument_buffer arguments;
  if (list.launches.size() != 1 || list.temporaries.size() != 0 || list.launches[0].backend == nullptr)
    return start_several(list, known, run, arguments.bytes);
  const schedule::launch& only = list.launches[0];
  copy_arguments(arguments.bytes, list.arguments.begin(), only);
  fill_in(list, only, known, run, arguments.bytes);
  start_launch(list, only, only.config, known, run, arguments.bytes);
}

}  // namespace ingot::inline INGOT_ABI::detail
