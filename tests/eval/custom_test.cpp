// Custom elements of awkward sizes and alignments, over random extents and layouts, in each kind of kernel.
#include "support/coverage.hpp"

namespace test {
namespace {

using enum detail::kernel_kind;

/// Words that all follow from one small number, so that a torn or shifted element shows.
template <class Word, int Count, std::size_t Alignment = alignof(Word)>
struct alignas(Alignment) coded {
  coded() = default;
  INGOT_FN explicit coded(double code) {
    for (int k = 0; k < Count; ++k) word[k] = static_cast<Word>(code == 0 ? 0 : code + k);
  }

  /// The number, or -1 if the words disagree.
  INGOT_FN explicit operator double() const {
    bool whole = true;
    for (int k = 1; k < Count; ++k) whole = whole && word[k] == (word[0] == 0 ? 0 : word[0] + static_cast<Word>(k));
    return whole ? static_cast<double>(word[0]) : -1;
  }

  Word word[Count];
};

struct add_codes {
  template <class T>
  INGOT_FN T operator()(const T& a, const T& b) const {
    const auto x = static_cast<double>(a), y = static_cast<double>(b);
    return T(x < 0 || y < 0 ? 99 : x + y >= 64 ? x + y - 64 : x + y);
  }
};

double added(double a, double b) { return std::fmod(a + b, 64); }

/// Calls `statement` with an operand and a destination of one shape, and checks the kernels that it reached.
template <class T, class Statement>
void at_random(std::initializer_list<detail::kernel_kind> kernels, const Statement& statement) {
  dice random(sizeof(T));
  coverage seen;
  for (int trial = 0; trial < 2 * small_trials; ++trial) {
    arena<T> memory(random, !random.one_in(3));
    const auto n = random.extents<2>(on_device || trial >= small_trials ? 30'000 : 1000, 1);
    const auto x = memory.place(n);
    statement(random, memory, seen, x, random.one_in(6) ? memory.overlapping(x) : memory.place(n));
  }
  for (const detail::kernel_kind kernel : kernels) {
    INFO("kernel " << int{kernel});
    CHECK((on_device || seen.missing({kernel}, {exchange::none}).empty()));
  }
}

/// Fills the arena, and expects `value(i, j)` at each place of a destination, in row-major order.
template <class Arena, class Value>
auto expecting(Arena& memory, const spot<2>& out, Value value) {
  return [&memory, out, value] {
    memory.fill(1);
    for (index_t i = 0; i < out.extent[0]; ++i) {
      for (index_t j = 0; j < out.extent[1]; ++j) memory.expected[out(i, j)] = value(i, j);
    }
  };
}

template <class T>
void check_maps() {
  at_random<T>({map_vectorised, map_strided}, [](dice& random, auto& memory, coverage& seen, spot<2> x, spot<2> out) {
    const auto y = memory.place(std::array{random.one_in(4) ? 1 : x.extent[0], random.one_in(4) ? 1 : x.extent[1]});
    const auto sum = [&](index_t i, index_t j) { return added(memory.before[x(i, j)], memory.before[y(i, j)]); };
    seen.check(memory, expecting(memory, out, sum), 0, outputs(memory[out]),
               elementwise(add_codes{}, memory[x], memory[y]));
  });
}

template <class T>
void check_joins() {
  at_random<T>({map_vectorised}, [](dice& random, auto& memory, coverage& seen, spot<2> x, spot<2> out) {
    const index_t cut = random.below(x.extent[0] + 1), rest = x.extent[0] - cut;
    const auto moved = [&](index_t i, index_t j) { return memory.before[x(i < rest ? i + cut : i - rest, j)]; };
    seen.check(memory, expecting(memory, out, moved), 0, outputs(memory[out]),
               concatenate(memory[x](slice(cut, _)), memory[x](slice(_, cut))));
  });
}

template <class T>
void check_stages() {
  at_random<T>({inner_strided, outer_vectorised, inner_vectorised_persistent}, [](dice&, auto& memory, coverage& seen,
                                                                                  spot<2> x, spot<2> out) {
    double total = 0;
    const auto with_total = [&](index_t i, index_t j) {
      if (j == 0) total = 0;
      for (index_t k = 0; j == 0 && k < x.extent[1]; ++k) total = added(total, memory.before[x(i, k)]);
      return added(memory.before[x(i, j)], total);
    };
    seen.check(memory, expecting(memory, out, with_total), 0, outputs(memory[out]),
               elementwise(add_codes{}, memory[x], reduce(memory[x], T(0), add_codes{}, axis<1>, keepdims)));
  });
}

template <class T>
void check_scans() {
  at_random<T>({line_scan}, [](dice&, auto& memory, coverage& seen, spot<2> x, spot<2> out) {
    double total = 0;
    const auto running = [&](index_t i, index_t j) {
      return total = added(j == 0 ? 0 : total, memory.before[x(i, j)]);
    };
    seen.check(memory, expecting(memory, out, running), 0, outputs(memory[out]),
               scan(memory[x], T(0), add_codes{}, axis<1>));
  });
}

/// Arrays are aligned to more than their elements ask for, but the caller's memory need not be.
TEST_CASE("elements that are aligned only as their type is are not moved in vectors") {
  using T = coded<int, 3>;
  for (const index_t shift : {0, 1, 2}) {
    ints words(3 * 64 + 2);
    for (std::size_t k = 0; k < words.size(); ++k)
      words[k] = 1 + (static_cast<int>(k) + 3 - static_cast<int>(shift)) % 3;
    auto memory = array<int, 1>::from(words);
    T* const first = reinterpret_cast<T*>(memory.data() + shift);
#ifdef __CUDACC__
    const view<T, 2> x = wrap_device(first, shape{4, 16});
    using backend = void;
#else
    const view<T, 2> x = wrap_host(first, shape{4, 16});
    using backend = emulating_backend<>;
#endif
    outputs(x()).take<backend>(nullptr, elementwise(add_codes{}, x, reduce(x, T(0), add_codes{}, axis<1>, keepdims)));
    CHECK_CLOSE(to_vector(x), doubles(64, 17), 0);
  }
}

TEST_CASE("maps of 3-byte elements match plain loops") { check_maps<coded<std::uint8_t, 3>>(); }
TEST_CASE("maps of 128-byte elements match plain loops") { check_maps<coded<double, 16, 32>>(); }
TEST_CASE("joins of 20-byte elements match plain loops") { check_joins<coded<float, 5>>(); }
TEST_CASE("reductions of 12-byte elements match plain loops") { check_stages<coded<int, 3>>(); }
TEST_CASE("scans of 6-byte elements match plain loops") { check_scans<coded<std::int16_t, 3>>(); }

}  // namespace
}  // namespace test
