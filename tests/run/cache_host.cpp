// A launch that comes from the cache is, byte for byte, the one that planning for a GPU would have given.
#include <algorithm>
#include <set>

#include "support/arena.hpp"
#include "support/planner.hpp"

namespace test {
namespace {

/// Leaves bytes on the stack that differ at each call, so that any which reach a launch show.
[[gnu::noinline, gnu::no_sanitize_address]] void soil_stack() {
  static char next = 0;
  volatile char below[1 << 17];
  std::fill(std::begin(below), std::end(below), ++next);
}

constexpr index_t array_size = index_t{2048} * 2048 + 128 + detail::planned_alignment;

/// Lists all that its launches are given. Temporaries lie elsewhere in each run, so it takes distances within those.
struct recording_backend : planning_backend<> {
  template <class T>
  using copier = recording_backend;

  static inline int plans = 0, prefetches = 0;
  static inline index_t fresh = 0;  // While it is not 0, no two statements have one signature.
  static inline longs record;
  static inline std::set<detail::opcode> opcodes;  // In the programs of kept launches.

  static detail::launch_plan plan(const detail::launch_plan& blank, const detail::statement_tables& tables,
                                  const void* all, int device, detail::binding& matched) {
    ++plans;
    detail::launch_plan made = planning_backend<>::plan(blank, tables, all, device, matched);
    made.function = matched.program;
    return made;
  }
  static index_t capacity(int, bool) { return fresh != 0 ? ++fresh : 0; }

  static void start(const detail::launch_config& config, char* arguments, detail::access_list& accesses, int) {
    const auto* program = static_cast<const detail::program_view*>(config.function);
    const auto is_temporary = [](const detail::buffer* memory) {
      return memory->data != nullptr && memory->bytes != 4 * array_size;
    };
    const auto relative = [&](index_t word) {
      for (const detail::access& use : accesses) {
        const detail::byte_range all = use.memory->whole();
        if (is_temporary(use.memory) && word >= all.begin && word <= all.end) return word - all.begin;
      }
      return word;
    };
    for (int at = 0; at < program->fixed_bytes; at += 8) {
      index_t word = 0;
      std::memcpy(&word, arguments + at, sizeof(word));
      record.push_back(relative(word));
    }
    record.insert(record.end(), {reinterpret_cast<index_t>(program), config.shape.grid, config.shape.threads,
                                 config.tiles.shift, config.team.blocks, config.team.member_bits});
    for (const detail::access& use : accesses) {
      record.insert(record.end(), {is_temporary(use.memory) ? 0 : reinterpret_cast<index_t>(use.memory),
                                   relative(use.bytes.begin), relative(use.bytes.end), use.write});
    }
    for (int s = 0; s < config.ahead.count; ++s) record.push_back(relative(config.ahead.streams[s].begin));
    if (plans != 0) return;
    prefetches += config.ahead.count;
    for (int k = 0; k < program->instruction_count; ++k) opcodes.insert(program->instructions[k].op);
  }
  static constexpr detail::backend_calls calls{true, plan, capacity, start};
};

/// Calls `statement` with views of a few shapes, at random places in a few arrays, which nothing touches.
template <class Statement>
void compare_with_planning(unsigned seed, const Statement& statement) {
  constexpr index_t rows[] = {3, 40, 2048}, columns[] = {8, 301, 2048}, starts[] = {0, 0, 0, 0, 0, 1, 64, 128};
  planning_backend<>::gpu = {};
  dice random(seed);
  std::vector<host_array<float, 1>> memory(40);
  for (host_array<float, 1>& all : memory) all = host_array<float, 1>(array_size);
  int repeats = 0;
  recording_backend::prefetches = 0;
  recording_backend::opcodes.clear();
  for (int trial = 0; trial < 900; ++trial) {
    const index_t m = rows[trial / 100 % 3], n = columns[trial / 300];
    const auto place = [&] {
      host_array<float, 1>& all = memory[static_cast<std::size_t>(random.below(random.one_in(4) ? 2 : 40))];
      const index_t aligned = (-reinterpret_cast<index_t>(all.data()) & (detail::planned_alignment - 1)) / 4;
      const index_t start = aligned + starts[random.below(8)];
      return random.one_in(20) ? wrap_host(all.data() + start, shape{m, n})
                               : reshape(all(slice(start, start + m * n)), m, n);
    };
    const host_view<float, 2> to = place(), x = place(), y = random.one_in(4) ? x : place();
    const auto c = static_cast<float>(random.below(3));

    const auto record = [&](index_t fresh) {
      recording_backend::fresh = fresh;
      recording_backend::plans = 0;
      recording_backend::record.clear();
      soil_stack();
      statement(outputs(to), x, y, c);
      return recording_backend::record;
    };
    const longs repeated = record(0);
    if (recording_backend::plans != 0) continue;
    ++repeats;
    INFO("trial " << trial);
    REQUIRE(repeated == record(index_t{trial + 1} << 8));
    REQUIRE(recording_backend::plans != 0);
  }
  CHECK(repeats >= 100);
}

TEST_CASE("a kept launch of a map equals a planned one") {
  compare_with_planning(1, [](auto to, auto x, auto y, float c) {
    to.template take<recording_backend>(nullptr, x * y + c * flip(y, axis<1>));
  });
  CHECK(recording_backend::prefetches > 0);
}

TEST_CASE("a kept launch with terms and stages equals a planned one") {
  compare_with_planning(2, [](auto to, auto x, auto y, float c) {
    auto first = exp(x - 1.F), second = exp(y - c);
    to.template take<recording_backend>(nullptr, first / sum(second, axis<1>, keepdims));
  });
}

TEST_CASE("a kept launch with gathers equals a planned one") {
  compare_with_planning(3, [](auto to, auto x, auto y, float c) {
    to.template take<recording_backend>(nullptr, roll(x, static_cast<index_t>(c), axis<1>) +
                                                     take(y, cast<int>(x(_, 0)), axis<0>, index_mode::wrap) +
                                                     reshape(lazy(transpose(y)), x.shape()));
  });
  CHECK(recording_backend::opcodes.contains(detail::opcode::gather));
}

TEST_CASE("a kept launch with a scan equals a planned one") {
  compare_with_planning(4, [](auto to, auto x, auto y, float c) {
    to.template take<recording_backend>(nullptr, linear_recurrence(c, x, axis<1>) * y);
  });
  CHECK(recording_backend::opcodes.contains(detail::opcode::scan));
}

TEST_CASE("a kept launch with a loop equals a planned one") {
  compare_with_planning(5, [](auto to, auto x, auto y, float c) {
    const auto few = slice(0, 3);
    to.template take<recording_backend>(nullptr,
                                        c * max(sum(x(ellipsis, newaxis, newaxis) * y(few, few), axis<3>), axis<2>));
  });
  CHECK(recording_backend::opcodes.contains(detail::opcode::loop));
}

}  // namespace
}  // namespace test
