// What each pass returns: the stored terms, the sections' graphs, the boxes, the shared memory, and the kept schedule.
#include <ingot/graph/bounds.hpp>
#include <ingot/schedule/schedule.hpp>

#include "support/planner.hpp"

namespace test {
namespace {

using detail::form_kind;
using counts = std::pair<int, int>;

template <class E>
using graph_of = typename E::node_type::graph;

/// How many structures of term the lean form stores, and the full one.
template <class E>
counts stored_in(const E&) {
  return {detail::stored_terms_of<graph_of<E>, 1, form_kind::lean>.count,
          detail::stored_terms_of<graph_of<E>, 1, form_kind::full>.count};
}

template <class E>
using last_section = detail::section_of<graph_of<E>, 1, form_kind::full, -1, 4>;

/// The parts of a statement's last section, and their axis from the last.
template <class E>
counts parts_of(const E&) {
  return {last_section<E>::stack.parts, last_section<E>::stack.axis};
}

const slice i(1, -1);

auto around(const auto& h) { return h(i + 1, i) + h(i - 1, i) + h(i, i + 1) + h(i, i - 1); }
auto costly(const auto& x) { return exp(sin(x)) / (x + 2); }

TEST_CASE("a term is stored if it is read at several places and costs more than a trip through memory") {
  const host_array<float, 2> u(8, 8);
  const auto h = costly(u);
  CHECK(stored_in(around(u * u)) == counts(0, 0));
  CHECK(stored_in(h * h + h) == counts(0, 0));
  CHECK(stored_in(h(i, i)) == counts(0, 0));
  CHECK(stored_in(h(0) + h(1) + h(-1)) == counts(0, 0));
  CHECK(stored_in(costly(u)(i + 1, i) + costly(u)(i - 1, i) + costly(u)(i, i + 1) + costly(u)(i, i - 1)) ==
        counts(0, 0));
  CHECK(stored_in(around(h)) == counts(0, 1));

  const auto east = h(i, i + 1), west = h(i, i - 1), north = h(i + 1, i), south = h(i - 1, i);
  CHECK(stored_in(east + west + north + south) == counts(0, 1));
  CHECK(stored_in(roll(h, 1, axis<0>) + roll(h, -1, axis<0>) + roll(h, 1, axis<1>) + h) == counts(0, 1));
  CHECK(stored_in(u * costly(u(0))) == counts(0, 1));
  CHECK(stored_in(u / costly(sum(u, axis<1>, keepdims))) == counts(0, 0));
}

TEST_CASE("a term is stored for its loads, and for the places of the terms that read it") {
  const host_array<float, 2> u(8, 8);
  const auto once = around(u) - 4 * u(i, i);
  CHECK(stored_in(around(once)) == counts(0, 1));
  const auto length = sqrt(exp(u) + 1);
  const auto unit = u * length;
  CHECK(stored_in(length(i, i) + length(i, i + 1)) == counts(0, 0));

  // Once `length` is stored, the last section does not know what is in it.
  const auto other = cbrt(exp(u) + 1);
  const auto other_unit = u * other;
  CHECK(std::is_same_v<last_section<decltype(length(i, i) * around(unit))>::rewritten::type,
                       last_section<decltype(other(i, i) * around(other_unit))>::rewritten::type>);
}

TEST_CASE("gathers, reductions, minima and users' functions are stored by the same rule") {
  const host_array<float, 2> u(8, 8);
  const host_array<float, 3> cube(8, 8, 8);
  CHECK(stored_in(sum(sliding_window_view(pad(u, 1, pad_mode::edge), {3, 3}), axis<2, 3>)) == counts(0, 1));
  CHECK(stored_in(correlate(pad(u, 1, axis<0>, pad_mode::edge), u(_, 0, newaxis))) == counts(0, 0));
  CHECK(stored_in(around(sum(cube, axis<2>))) == counts(0, 1));
  CHECK(stored_in(max(around(costly(u)))) == counts(0, 1));
  CHECK(stored_in(around(elementwise([](float x) { return x; }, exp(u)))) == counts(0, 1));
}

TEST_CASE("a long formula has one form, but for a term that may be larger than its arrays") {
  const host_array<float, 2> u(16, 16);
  CHECK(stored_in(around(costly(around(costly(u))))) == counts(2, 2));
  const auto pairs = around(costly(u(0, _, newaxis) - u(1)));
  CHECK(stored_in(pairs + pairs + pairs + pairs) == counts(1, 1));
  CHECK(stored_in(sum(pairs + pairs + pairs + pairs)) == counts(0, 1));
}

TEST_CASE("equal sections of different formulas have one graph") {
  const host_array<float, 2> u(8, 8);
  using first = last_section<decltype(around(costly(u)))>::rewritten::type;
  CHECK(std::is_same_v<first, last_section<decltype(around(tanh(costly(u))))>::rewritten::type>);
  CHECK_FALSE(std::is_same_v<first, last_section<decltype(-around(costly(u)))>::rewritten::type>);
}

TEST_CASE("a stack becomes outputs wherever its axis reaches the root whole") {
  const host_array<float, 2> u(8, 8);
  const auto fields = stack(u, u + 1, u * u);
  CHECK(parts_of(fields) == counts(3, 2));
  CHECK(parts_of(2 * fields(_, i) - u(i)) == counts(3, 2));
  CHECK(parts_of(transpose(fields)) == counts(3, 0));
  CHECK(parts_of(pad(fields, 1, axis<1, 2>, pad_mode::wrap)) == counts(3, 2));
  CHECK(parts_of(fields(slice(1, _))).first == 0);
  CHECK(parts_of(roll(fields, 1, axis<0>)).first == 0);
  CHECK(parts_of(sum(fields, axis<1>)).first == 0);
  CHECK(stored_in(fields * costly(u)) == counts(0, 0));
}

/// The first and the last index that some rows of a formula need of its first leaf, along each axis.
template <class E>
longs reach_of(const E& e, index_t first_row, index_t rows) {
  detail::value_graph graph;
  const int root = graph.read(detail::internals::node(e).values.words, true);
  shape<E::rank> origin, extents = e.shape();
  origin[0] = first_row;
  extents[0] = rows;
  detail::value_bounds bounds;
  bounds.measure(graph, root + 1);
  bounds.need(root, E::rank, origin.data(), extents.data());
  bounds.spread(graph);
  return {bounds[0].begin[0], bounds[0].end[0] - 1, bounds[0].begin[1], bounds[0].end[1] - 1};
}

TEST_CASE("bounds follow slices, windows, reductions and gathers, and keep a scan's axis whole") {
  const host_array<float, 2> u(20, 10);
  const auto h = u + 1;
  CHECK(reach_of(around(h), 4, 2) == longs{4, 7, 0, 9});
  CHECK(reach_of(h(slice(_, _, -2), 3), 1, 2) == longs{15, 17, 3, 3});
  CHECK(reach_of(transpose(h), 2, 3) == longs{0, 19, 2, 4});
  CHECK(reach_of(sum(sliding_window_view(h, 5, axis<0>), axis<2>), 10, 2) == longs{10, 15, 0, 9});
  CHECK(reach_of(pad(h, 3), 0, 5) == longs{0, 1, 0, 9});
  CHECK(reach_of(concatenate(h(slice(0, 2)), h), 6, 2) == longs{1, 5, 0, 9});
  CHECK(reach_of(roll(h, 1, axis<1>), 6, 2) == longs{6, 7, 0, 9});
  CHECK(reach_of(cumulative_sum(h, axis<1>)(_, slice(4, 6)), 6, 2) == longs{6, 7, 0, 9});
}

TEST_CASE("a temporary takes the memory of one that no later launch reads") {
  detail::schedule list;
  const auto add = [&](index_t bytes, std::initializer_list<int> touched) {
    const int number = list.temporaries.size();
    list.temporaries.add() = {bytes, "", "", list.launches.size(), number, bytes};
    list.launches.add().accesses = {list.accesses.size(), static_cast<int>(touched.size())};
    for (const int anchor : touched) list.accesses.add() = {{}, anchor, anchor == number + 1};
  };
  add(100, {0, 1});
  add(10, {1, 2});
  add(50, {1, 2, 3});
  add(20, {3, 4});
  add(200, {3, 4, 5});
  detail::share_memory(list, 1);
  longs blocks, room;
  for (const detail::schedule::temporary& own : list.temporaries) blocks.push_back(own.block), room.push_back(own.room);
  CHECK(blocks == longs{0, 1, 2, 1, 0});
  CHECK(longs(room.begin(), room.begin() + 3) == longs{200, 20, 50});
}

struct counting_backend : planning_backend<detail::build::general> {
  template <class T>
  using copier = counting_backend;

  static inline int plans = 0, starts = 0;

  static detail::launch_plan plan(const detail::launch_plan& blank, const detail::statement_tables& tables,
                                  const void* all, int device, detail::binding& matched) {
    ++plans;
    return planning_backend::plan(blank, tables, all, device, matched);
  }
  static void start(const detail::launch_config&, char*, detail::access_list&, int) { ++starts; }
  static constexpr detail::backend_calls calls{true, plan, capacity, start};
};

TEST_CASE("a statement with temporaries and several launches is planned once") {
  host_array<float, 2> u(64, 64);
  for (const float scale : {1.F, 2.F, 3.F}) {
    counting_backend::plans = counting_backend::starts = 0;
    outputs(u).take<counting_backend>(nullptr, scale * transpose(u) - mean(u, axis<0>) - mean(u, axis<1>, keepdims));
    CHECK(counting_backend::starts == 3);
    CHECK(counting_backend::plans == (scale == 1 ? 3 : 0));
  }
}

}  // namespace
}  // namespace test
