// The GPU back end: picks one of a program's kernels, plans it for the device, and queues it.
#pragma once

#include <atomic>

#include "../../fusion/plan_lookahead.hpp"
#include "../../fusion/plan_map.hpp"
#include "../../fusion/plan_teams.hpp"
#include "../../fusion/statement.hpp"
#include "kernels.hpp"

namespace ingot::inline INGOT_ABI::detail {

// A shared library that links the static CUDA runtime is the only one that can load and launch its kernels.
#pragma GCC visibility push(hidden)

/// A kernel, and what each device has said about it.
struct kernel_entry {
  struct facts {
    std::int16_t resident_blocks;  // On one multiprocessor; 0 until the device has been asked.
    std::int16_t ptx_version;      // Of the code that was loaded, which may be older than the GPU.

    bool is_hopper() const { return ptx_version >= 90; }
  };

  const void* function;
  std::atomic<facts> known[max_devices]{};

  /// The device is current.
  facts on(int device, int state_bytes) {
    facts found = known[device].load(std::memory_order_relaxed);
    if (found.resident_blocks != 0) return found;
    const outside_capture allowed;
    cudaFuncAttributes attributes{};
    int blocks = 0;
    const auto shared_bytes = std::size_t{2} * gpu_tuning.block_threads * static_cast<std::size_t>(state_bytes);
    check(cudaFuncGetAttributes(&attributes, function), "loading a kernel");
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, gpu_tuning.block_threads, shared_bytes),
          "loading a kernel");
    found = {static_cast<std::int16_t>(blocks), static_cast<std::int16_t>(attributes.ptxVersion)};
    known[device].store(found, std::memory_order_relaxed);
    return found;
  }
};

/// All that the launch of a program needs from its type.
struct compiled_program {
  const kernel_family& family;
  kernel_entry* kernels;
  int state_bytes;
  void* program;
  void (*bind)(void* program, const ledger&, const launch_plan&);
};

inline void launch_kernel(const void* function, const launch_plan& plan, int threads, int shared_bytes, bool dependent,
                          void** arguments, cudaStream_t stream) {
  if (plan.grid > std::numeric_limits<int>::max())
    fail<shape_error>("a statement needs more than 2^31 blocks; evaluate it in pieces");
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (plan.team.how == exchange::barrier) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  } else if (dependent) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (plan.team.how == exchange::cluster) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(plan.team.blocks), 1, 1};
  }
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(plan.grid)),
                                  dim3(static_cast<unsigned>(threads)),
                                  static_cast<std::size_t>(shared_bytes),
                                  stream,
                                  attributes,
                                  count};
  check(cudaLaunchKernelExC(&config, function, arguments), "launching a kernel");
}

inline team_arguments arguments_for(const launch_plan& plan, int state_bytes) {
  const team_layout& layout = plan.team;
  const unsigned lanes = low_bits(layout.lane_bits) << layout.lane_shift;
  const int seats = layout.how == exchange::cluster ? layout.blocks << layout.slot_bits : 0;
  return {layout,
          lanes & 31U,
          lanes & ~31U,
          lanes > 31 ? layout.threads() * state_bytes : 0,
          seats * ((state_bytes + 3) & ~3),
          0,
          plan.partial_bytes,
          nullptr,
          nullptr,
          {}};
}

/// Returns the size of a block's shared memory. The seats are left out if they would take it past what needs no asking.
inline int place_shared(team_arguments& team, const launch_plan& plan) {
  const int pair_bytes = team.room_bytes + team.table_bytes;
  const int room = (barriers_bytes + 2 * pair_bytes + 15) & ~15;
  const int with_seats = room + plan.team.threads() * int{sizeof(turn_seat)};
  if (!plan.turned || !packs_inner(plan.kernel) || with_seats > 48 << 10) return pair_bytes == 0 ? 0 : room;
  team.turn_room = room;
  return with_seats;
}

[[gnu::noinline]] inline void launch_map(const compiled_program& code, statement& run, ledger& book, launch_plan& plan,
                                         const char* reason) {
  submission queue(run.device);
  plan_map(plan, book, code.family, gpu_tuning);
  if (run.dry != nullptr) return run.dry->note_launch(book, plan, false, true, reason);
  kernel_entry& kernel = code.kernels[plan.kernel];
  const kernel_entry::facts facts = kernel.on(run.device, 0);
  const index_t resident = index_t{facts.resident_blocks} * state_of(run.device).multiprocessors;
  code.bind(code.program, book, plan);

  map_arguments map{plan.tiles, divider::by(plan.turns), static_cast<unsigned>(plan.grid / plan.turns), {}};
  if (facts.is_hopper()) map.ahead = plan_lookahead(plan, book, resident, gpu_tuning);
  void* arguments[] = {code.program, &map};
  queue.run({book.accesses, list_accesses(book)}, [&](cudaStream_t stream) {
    launch_kernel(kernel.function, plan, map_threads, 0, facts.is_hopper(), arguments, stream);
  });
}

[[gnu::noinline]] inline void launch_staged(const compiled_program& code, statement& run, ledger& book,
                                            launch_plan& plan, const char* reason) {
  submission queue(run.device);
  // Only a loaded kernel says whether it has clusters, and one that will not run is not worth loading.
  choose_staged_kernel(plan, book, code.family, true, gpu_tuning);
  const bool hopper = code.kernels[plan.kernel].on(run.device, code.state_bytes).is_hopper();
  if (!hopper && is_assured(plan.kernel) && !code.family.loops)
    choose_staged_kernel(plan, book, code.family, false, gpu_tuning);
  kernel_entry& kernel = code.kernels[plan.kernel];
  const device_state& device = state_of(run.device);
  const int resident = kernel.on(run.device, code.state_bytes).resident_blocks * device.multiprocessors;
  constexpr int partial_bytes = submission::scratch_bytes - submission::counter_bytes;
  constexpr int counters = submission::counter_bytes / (2 * sizeof(unsigned));
  plan_teams(plan, book, code.family, {resident, hopper, device.cooperative, counters, partial_bytes}, gpu_tuning);
  if (run.dry != nullptr) return run.dry->note_launch(book, plan, true, true, reason);
  code.bind(code.program, book, plan);

  const int threads = plan.team.threads();
  team_arguments team = arguments_for(plan, code.state_bytes);
  if (hopper) team.ahead = plan_lookahead(plan, book, resident * gpu_tuning.block_threads / threads, gpu_tuning);
  const int shared_bytes = place_shared(team, plan);
  std::size_t accesses = list_accesses(book);
  std::shared_ptr<buffer> scratch;
  std::shared_ptr<buffer> partials;
  if (const std::size_t bytes = plan.exchange_bytes(); bytes != 0) {
    scratch = queue.scratch();
    if (bytes > partial_bytes) partials = allocate_device(bytes, run.device, purpose::internal);
    team.counters = static_cast<unsigned*>(scratch->data);
    team.partials =
        partials ? static_cast<char*>(partials->data) : static_cast<char*>(scratch->data) + submission::counter_bytes;
    for (buffer* used : {scratch.get(), partials.get()}) {
      if (used != nullptr) book.accesses[accesses++] = {used, used->whole(), true};
    }
  }

  void* arguments[] = {code.program, &team};
  queue.run({book.accesses, accesses}, [&](cudaStream_t stream) {
    launch_kernel(kernel.function, plan, threads, shared_bytes, hopper, arguments, stream);
  });
}

#pragma GCC visibility pop

struct INGOT_LIBRARY_LOCAL cuda_backend {
  static constexpr bool on_device = true;
  using space = device_space;

  template <class Program>
  static void launch(void* program, statement& run, ledger& book, launch_plan& plan, const char* reason) {
    static_assert(sizeof(Program) <= max_program_bytes,
                  "Ingot: this expression is too large for a kernel's arguments; move part of it into elementwise, or "
                  "store a term with eval");
    if constexpr (sizeof(Program) <= max_program_bytes) {
      constexpr auto start = Program::stages::staged ? &launch_staged : &launch_map;
      start({kernel_styles<Program>::family, kernels<Program>(indices_below<variant_count>{}),
             Program::stages::widest_state, program, &bind<Program>},
            run, book, plan, reason);
    }
  }

 private:
  template <class Program>
  static void bind(void* program, const ledger& book, const launch_plan& plan) {
    static_cast<Program*>(program)->bind(book, plan);
  }

  template <class Program, int... V>
  static kernel_entry* kernels(indices<V...>) {
    static kernel_entry all[] = {{kernel<static_cast<variant>(V), Program>()}...};
    return all;
  }

  template <variant V, class Program>
  static const void* kernel() {
    using styles = kernel_styles<Program>;
    if constexpr (styles::lanes(V) == 0) {
      return nullptr;
    } else if constexpr (styles::staged) {
      return reinterpret_cast<const void*>(
          &staged_kernel<typename styles::template style_of<V>, styles::threads(V), styles::least_blocks(V), Program>);
    } else {
      return reinterpret_cast<const void*>(&map_kernel<typename styles::template style_of<V>, Program>);
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
