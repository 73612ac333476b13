// An expression is not used after its operands were written, and a write to other elements is no cause.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Asks without evaluating, which would compile a statement for each expression.
template <class E>
bool is_outdated(const E& e) {
  return !message_of<value_error>([&] { detail::check_age(detail::internals::node(e).values.words, false); }).empty();
}

template <int Depth, class E>
auto doubled(const E& e) {
  if constexpr (Depth == 0) {
    return e;
  } else {
    return doubled<Depth - 1>(e + e);
  }
}

}  // namespace

TEST_CASE("an expression that is used after its operand was written is refused, with both ways out") {
  auto u = counting<float>(4), next = counting<float>(4);
  const auto change = u + 1;
  const auto kept = eval(change);
  const auto current = live(change);
  u = change;
  CHECK_THAT(message_of<value_error>([&] { next = change; }),
             ContainsSubstring("eval(e)") && ContainsSubstring("live(e)"));
  CHECK(values(next) == floats{0, 1, 2, 3});
  CHECK(values(kept) == floats{1, 2, 3, 4});
  CHECK(values(current) == floats{2, 3, 4, 5});
  CHECK(!is_outdated(sum(current * u)));
  CHECK(is_outdated(sum(current * change)));
}

TEST_CASE("every way of writing outdates an expression, and nothing else does") {
  auto a = counting<float>(4), other = counting<float>(4);
  const auto outdates = [&](const auto& action) {
    const auto e = a + 1;
    action();
    return is_outdated(e);
  };
  CHECK(outdates([&] { a = other; }));
  CHECK(outdates([&] { a = array<float, 1>(other); }));
  CHECK(outdates([&] { copy(a(slice(1, 2)), other(slice(0, 1))); }));
  CHECK(outdates([&] { a(slice(3, 4)) = 0; }));
  CHECK(!outdates([&] { a(slice(3, 3)) = 0; }));
  CHECK(!outdates([&] { static_cast<void>(a.data()); }));
  CHECK(!outdates([&] { static_cast<void>(explain(a, other + 1)); }));
  CHECK(!outdates([&] { swap(a, other); }));
  CHECK(!outdates([&] { a = counting<float>(5); }));
#ifndef __CUDACC__
  CHECK(outdates([&] { a.at(2) += 1; }));
  CHECK(outdates([&] { std::swap(a.at(0), a.at(1)); }));
  const auto visit_often = [&](float first_change) {
    for (int i = 0; i < 20; ++i) a.at(i % 5) += i == 0 ? first_change : 0;
  };
  CHECK(outdates([&] { visit_often(1); }));
  CHECK(!outdates([&] { visit_often(0); }));
#endif
}

TEST_CASE("a live expression is refused while its array is swapped, and follows one that only moves") {
  auto a = counting<float>(4), other = eval(2 * a);
  const auto now = live(a + 1);
  swap(a, other);
  CHECK(is_outdated(now));
  CHECK(is_outdated(live(2 * now)));
  std::swap(a, other);
  a += 1;
  CHECK(values(now) == floats{2, 3, 4, 5});

  auto moved = std::move(a);
  moved = eval(other + 1);
  CHECK(values(now) == floats{2, 4, 6, 8});
  moved = counting<float>(5);
  CHECK(is_outdated(now));

  auto u = counting<float>(4), next = u;
  const auto grow = [&] {
    next = u + 1;
    swap(u, next);
  };
  CHECK_THROWS_AS(while_loop(max(u) < 6, grow), value_error);
}

TEST_CASE("a write to other elements of the same array outdates nothing") {
  auto a = counting<float>(6, 4);
  const auto column = a(_, 1) + 1;
  const auto all = a + 1;
  const auto totals = sum(a, axis<0>);
  a(_, 0) = 0;
  a(_, 2) = 0;
  CHECK((!is_outdated(column) && is_outdated(all) && is_outdated(totals)));
  CHECK((!is_outdated(all(_, slice(1, _, 2))) && !is_outdated(transpose(all)(3)) && !is_outdated(totals(1))));
  CHECK((is_outdated(all(5, slice(1, 3))) && is_outdated(totals(2)) && !is_outdated(all(slice(0, 0)))));

  const auto later = a + 1;
  for (int i = 0; i < 6; ++i) {
    CHECK(!is_outdated(later(slice(i, _))));
    a(i) = 0;
    CHECK((is_outdated(later(i)) && is_outdated(later(0))));
  }
}

TEST_CASE("a long formula is checked, and made live, term by term") {
  auto a = counting<float>(4);
  const auto e = doubled<40>(a + 1);
  const auto current = live(e);
  a(slice(0, 1)) = 0;
  CHECK((is_outdated(e) && !is_outdated(e(slice(1, _))) && !is_outdated(current) && !is_outdated(current + current)));
}

}  // namespace test
