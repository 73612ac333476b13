// The functions that explanation.hpp declares.
#pragma once

#include "../schedule/launch_plan.hpp"
#include "../schedule/schedule.hpp"
#include "explanation.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline index_t outer_indices(const statement_tables& tables, const launch_plan& plan) {
  index_t size = plan.outer.size;
  for (int p = 1; p < plan.passes.size() && plan.has_regions(); ++p) size += plan.passes[p].inner.size;
  return size * (plan.components ? tables.scopes[plan.root].extent[tables.outer_rank - 1] : 1);
}

[[gnu::cold]] inline std::string describe_threads(const launch_plan& plan, bool staged) {
  std::string out = text(", ", plan.tiles.width != 0 ? "single accesses in tiles" : traits_of(plan.kernel).accesses);
  if (is_specialised(plan.kernel)) out += ", specialised";
  if (!staged) return out;

  out += text(", teams of ", (index_t{plan.team.blocks} << plan.team.member_bits) << plan.team.helper_bits, " threads");
  if (plan.rounds.count != 0) out += text(" that take ", plan.rounds.count, " rounds");
  if (plan.team.how == exchange::none) return out;
  return out + text(" in ", plan.team.blocks, " blocks, joined by ",
                    plan.team.how == exchange::cluster  ? "a cluster"
                    : plan.team.how == exchange::ticket ? "the last to finish"
                                                        : "a barrier");
}

[[gnu::cold]] inline std::string describe_tasks(const statement_tables& tables, int pass) {
  std::string out;
  for (int s = 0; s < tables.scopes.size(); ++s) {
    const scope_entry& scope = tables.scopes[s];
    if (!tables.runs(s) || scope.what == scope_entry::kind::gather || tables.scopes[scope.task].pass != pass) continue;
    out += text(out.empty() ? "" : ", ", scope.name, scope.is_loop() ? text(" as a loop over ", scope.own_size()) : "");
  }
  return out;
}

[[gnu::cold]] INGOT_BODY std::shared_ptr<buffer> dry_run::imaginary(std::size_t bytes, int device) {
  auto memory = borrow_buffer(device, nullptr);
  memory->data = reinterpret_cast<void*>(next_address);  // NOLINT(performance-no-int-to-ptr)
  next_address += (bytes / 256 + 1) * 256;
  return memory;
}

[[gnu::cold]] INGOT_BODY void dry_run::note_temporary(std::size_t bytes, const char* what, const char* reason) {
  ++told.temporaries;
  told.temporary_bytes += bytes;
  told.steps += text("temporary of ", bytes, " bytes: ", what, " ", reason, "\n");
}

[[gnu::cold]] INGOT_BODY void dry_run::note_kernel(const char* operation, const char* what, bool sweeps) {
  told.passes += sweeps ? 1 : 0;
  told.steps += text("kernel ", ++told.kernels, ": ", operation, what, "\n");
}

[[gnu::cold]] inline void describe_launch(launch_listener& listener, const statement_tables& tables,
                                          const launch_plan& plan, bool on_device) {
  auto& dry = static_cast<dry_run&>(listener);
  const bool staged = plan.staged;
  dry.plans.push_back(plan);
  dry_run::described_launch& own = dry.heard.emplace_back();
  own.kernel = text(staged ? "staged, " : "map, ", outer_indices(tables, plan), staged ? " outer indices" : " elements",
                    on_device ? describe_threads(plan, staged) : ", on the host");
  for (int p = 0; p < tables.passes.size(); ++p) {
    const bool sweeps = !staged || tables.passes[p].spans;
    own.sweeps += sweeps ? 1 : 0;
    const index_t size = plan.passes[p].inner.size;
    own.passes += plan.has_regions() ? text("  region of ", size, ": ")
                  : !staged          ? "  "
                  : sweeps           ? text("  pass over ", size, ": ")
                                     : "  then: ";
    own.passes += describe_tasks(tables, p);
    if (staged && sweeps && p > 0)
      own.passes +=
          tables.passes[p].stage > tables.passes[p - 1].stage ? " (needs the pass before)" : " (other extents)";
    own.passes += "\n";
  }
  if (tables.reused > 0) own.passes += text("  terms reused: ", tables.reused, "\n");
  if (plan.terms == sharing::copies) own.passes += "  terms of one structure differ, and take copies of their code\n";
  if (plan.terms == sharing::rolled) own.passes += "  terms are kept in memory, since many have one structure\n";
}

[[gnu::cold]] inline void describe_schedule(dry_run& dry, const schedule& list, const references& known,
                                            statement& run) {
  const std::vector<dry_run::described_launch> described = std::exchange(dry.heard, {});
  const dry_run::described_launch* next = described.data();
  for (int k = 0, t = 0; k <= list.launches.size(); ++k) {
    for (; t < list.temporaries.size() && list.temporaries[t].next_launch == k; ++t) {
      const schedule::temporary& own = list.temporaries[t];
      dry.note_temporary(static_cast<std::size_t>(own.bytes), own.what, own.reason);
      dry.told.temporary_bytes += static_cast<std::size_t>((own.block == t ? own.room : 0) - own.bytes);
    }
    if (k == list.launches.size()) break;
    const schedule::launch& own = list.launches[k];
    if (own.call != nullptr)
      own.call(run, known.payloads[list.fields[own.fields.first].source], *dry.imaginary(0, host_device));
    if (own.backend == nullptr) continue;
    dry.told.steps += text("kernel ", ++dry.told.kernels, ": ", next->kernel, *own.reason != 0 ? "; " : "", own.reason,
                           "\n", next->passes);
    dry.told.passes += next++->sweeps;
  }
}

INGOT_BODY dry_run::dry_run() : launch_listener{&describe_launch}, note_schedule(&describe_schedule) {}
INGOT_BODY dry_run::~dry_run() = default;

}  // namespace ingot::inline INGOT_ABI::detail
