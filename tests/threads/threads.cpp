// Host statements on several threads: the same bits as on one, none for small statements, and ordinary exceptions.
#include <atomic>
#include <chrono>
#include <thread>

#include "support/arrays.hpp"

namespace test {
namespace {

using matrix = host_array<float, 2>;

matrix noise(index_t rows, index_t columns) {
  matrix x(rows, columns);
  unsigned state = 1;
  for (float& value : x) value = static_cast<float>((state = state * 1664525U + 1013904223U) >> 8U) * 0x1p-20F;
  return x;
}

/// Notes whether it was called on another thread than its maker's, for which the first call waits if asked.
struct witness {
  std::atomic<bool>* elsewhere;
  bool waits;
  std::thread::id maker = std::this_thread::get_id();

  float operator()(float x) const {
    if (std::this_thread::get_id() != maker) *elsewhere = true;
    for (int tries = 0; waits && x < 0 && !*elsewhere && tries < 2000; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return x;
  }
};

TEST_CASE("results do not depend on the number of threads") {
  for (const auto& [rows, columns] : {shape{1, 600000}, shape{700, 900}, shape{200000, 3}}) {
    const matrix x = noise(rows, columns);
    const auto results = [&](int threads) {
      set_host_threads(threads);
      return std::tuple(values(x / sum(x, axis<1>, keepdims)), values(var(x, axis<0>)),
                        values(cumulative_sum(x, axis<1>)));
    };
    const auto alone = results(1);
    CHECK((results(2) == alone));
    CHECK((results(5) == alone));
  }
}

TEST_CASE("only a large statement starts threads") {
  const auto uses_threads = [](int threads, index_t size, bool expected) {
    set_host_threads(threads);
    matrix x = noise(1, size);
    x.at(0, 0) = -1;
    std::atomic<bool> elsewhere = false;
    x = elementwise(witness{&elsewhere, expected}, x);
    return elsewhere == expected;
  };
  CHECK(uses_threads(4, 10000, false));
  CHECK(uses_threads(1, 1 << 20, false));
  CHECK(uses_threads(4, 1 << 20, true));
  CHECK_THROWS_AS(set_host_threads(-1), value_error);
}

TEST_CASE("an error on any thread is an ordinary exception") {
  set_host_threads(4);
  const host_array<int, 1> numbers = arange<int>(1 << 20);
  host_array<int, 1> out = zeros<int>(1 << 20);
  const auto check = [](int k) { return k % 300000 == 299999 ? throw std::domain_error("late") : k; };
  CHECK(message_of<std::domain_error>([&] { static_cast<void>(eval(elementwise(check, numbers))); }) == "late");
  CHECK_THROWS_AS(out = numbers(numbers * 2), index_error);
  CHECK(max(out).item() == 0);
}

}  // namespace
}  // namespace test
