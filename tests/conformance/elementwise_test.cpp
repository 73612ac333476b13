// Every elementwise function on every element type that NumPy gives it to. A statement for each would take many minutes
// to compile, so one kernel for each type runs the scalar operations that the public functions put in their nodes.
#include <ingot/algorithm/job.hpp>

#include "cases.hpp"

namespace test {
namespace {

// The kinds of element that a function takes, as bits in the order of `detail::kind`.
constexpr unsigned every = 15, no_bool = 14, no_complex = 7, integral = 3;

#define FUNCTION(name, kinds_taken, operand_count, ...)                  \
  struct name##_case {                                                   \
    static std::string label() { return #name; }                         \
    static constexpr unsigned kinds = kinds_taken;                       \
    static constexpr int operands = operand_count;                       \
    static auto call(const auto& x) { return ingot::name(__VA_ARGS__); } \
  };
#define UNARY(name, kinds) FUNCTION(name, kinds, 1, x)
#define BINARY(name, kinds) FUNCTION(name, kinds, 2, x, x)
#define TERNARY(name, kinds) FUNCTION(name, kinds, 3, x, x, x)

// clang-format off
#define FUNCTIONS(U, B, T) \
  U(abs, every) U(acos, every) U(acosh, every) U(angle, every) U(asin, every) U(asinh, every) U(atan, every) \
  U(atanh, every) U(bitwise_invert, integral) U(cbrt, no_complex) U(ceil, no_complex) U(conj, every) U(cos, every) \
  U(cosh, every) U(erf, no_complex) U(erfc, no_complex) U(exp, every) U(exp2, every) U(expm1, every) \
  U(floor, no_complex) U(imag, every) U(isfinite, every) U(isinf, every) U(isnan, every) U(log, every) \
  U(log10, every) U(log1p, every) U(log2, every) U(logical_not, every) U(negative, no_bool) U(positive, no_bool) \
  U(real, every) U(reciprocal, every) U(rint, every) U(round, every) U(rsqrt, no_complex) U(sign, no_bool) \
  U(signbit, no_complex) U(sin, every) U(sinh, every) U(sqrt, every) U(square, every) U(tan, every) U(tanh, every) \
  U(trunc, no_complex) U(deg2rad, no_complex) U(expit, no_complex) U(rad2deg, no_complex) U(sinc, every) \
  B(add, every) B(atan2, no_complex) B(bitwise_and, integral) B(bitwise_left_shift, integral) \
  B(bitwise_or, integral) B(bitwise_right_shift, integral) B(bitwise_xor, integral) B(copysign, no_complex) \
  B(divide, every) B(equal, every) B(floor_divide, no_complex) B(fmod, no_complex) B(greater, every) \
  B(greater_equal, every) B(hypot, no_complex) B(isclose, every) B(less, every) B(less_equal, every) \
  B(logaddexp, no_complex) B(logical_and, every) B(logical_or, every) B(logical_xor, every) B(maximum, every) \
  B(minimum, every) B(multiply, every) B(nextafter, no_complex) B(not_equal, every) B(pow, every) \
  B(remainder, no_complex) B(subtract, no_bool) B(heaviside, no_complex) \
  T(clip, every) T(where, every)
// clang-format on

FUNCTIONS(UNARY, BINARY, TERNARY)

template <class To>
struct cast_case {
  static std::string label() { return std::string("cast_") + detail::type_name<To>(); }
  static constexpr unsigned kinds = every;
  static constexpr int operands = 1;
  static auto call(const auto& x) { return ingot::cast<To>(x); }
};

template <class... To>
types<cast_case<To>...> casts_to(types<To...>);

template <class T, class... Cases>
using cases_for = detail::joined<
    std::conditional_t<detail::has_bit(Cases::kinds, static_cast<int>(detail::kind_of<T>)), types<Cases>, types<>>...>;

#define LISTED(name, kinds) , name##_case
template <class T>
using all_cases = detail::joined<cases_for<T FUNCTIONS(LISTED, LISTED, LISTED)>, decltype(casts_to(all_types{}))>;

template <class Case, class T>
using node_for = typename decltype(Case::call(std::declval<array<T, 1>>()))::node_type;

/// The step at the root of a graph.
template <class... Steps, class Uses, int N, class Terms, int T>
detail::type_at<sizeof...(Steps) - 1, detail::type_list<Steps...>> root_of(
    detail::graph<detail::body<detail::type_list<Steps...>, Uses, N>, Terms, T>);

template <class Case, class T>
using op_for = typename decltype(root_of(typename node_for<Case, T>::graph{}))::operation;

/// A function's operation, as a statement runs it.
template <class Op, class Result, int Operands>
struct operation {
  Op op;

  template <class X>
  INGOT_FN cell operator()(X x, [[maybe_unused]] X y, [[maybe_unused]] X z) const {
    if constexpr (Operands == 1) {
      return cell::of(detail::convert<Result>(op(x)));
    } else if constexpr (Operands == 2) {
      return cell::of(detail::convert<Result>(op(x, y)));
    } else {
      return cell::of(detail::convert<Result>(op(x, y, z)));
    }
  }
};

template <class Case, class T>
using operation_for = operation<op_for<Case, T>, typename node_for<Case, T>::value_type, Case::operands>;

/// Computes function number `which` on each sample, or on each pair of them.
template <class T, class... Operations>
struct run_action {
  operation_for<isclose_case, T> isclose;  // The only one with state.
  const T* samples;
  index_t count;
  int which;
  bool pairs;
  cell* out;

  template <class Operation, class X>
  INGOT_FN cell run(X x, X y, X z) const {
    if constexpr (std::is_same_v<Operation, decltype(isclose)>) {
      return isclose(x, y, z);
    } else {
      return Operation{}(x, y, z);
    }
  }

  INGOT_FN void operator()(index_t i) const {
    const detail::pointer_reader<T> sample{samples};
    const auto x = sample(pairs ? i / count : i);
    const auto y = sample(i % count);
    const auto z = sample((i / count + i % count) % count);
    int number = 0;
    static_cast<void>(((number++ == which && (out[i] = run<Operations>(x, y, z), true)) || ...));
  }
};

struct description {
  std::string (*label)();
  const char* (*dtype)();
  int operands;
};

template <class T, class... Cases>
std::size_t check_functions(types<Cases...>) {
  const auto& expected = answers("elementwise");
  const std::string suffix = std::string(".") + detail::type_name<T>();
  static constexpr description functions[] = {
      {&Cases::label, &detail::type_name<typename node_for<Cases, T>::value_type>, Cases::operands}...};
  int which = 0;
  for (const description& function : functions) {
    const bool pairs = function.operands > 1;
    const auto samples = operand_from<T, 1>(expected.at((pairs ? "few" : "many") + suffix));
    const index_t count = samples.size();
    std::vector<cell> got(static_cast<std::size_t>(pairs ? count * count : count));
    array<std::uint8_t, 1> room(got.size() * sizeof(cell));
    const auto close = isclose_case::call(samples);
    detail::job_for<array<T, 1>>(samples).for_each(
        std::ssize(got),
        run_action<T, operation_for<Cases, T>...>{
            {detail::from_words<op_for<isclose_case, T>>(detail::internals::node(close).values.words + 1)},
            samples.data(),
            count,
            which++,
            pairs,
            reinterpret_cast<cell*>(room.data())});
    std::memcpy(got.data(), to_vector(room).data(), got.size() * sizeof(cell));
    CHECK(expected.at(function.label() + suffix).difference(function.dtype(), longs(pairs ? 2 : 1, count), got) ==
          std::string());
  }
  return sizeof...(Cases) + 2;
}

template <class... T>
std::size_t check_types(types<T...>) {
  return (check_functions<T>(all_cases<T>{}) + ...);
}

TEST_CASE("every elementwise function gives NumPy's type and values") {
  const std::size_t lines_used = check_types(all_types{});
  CHECK(lines_used == answers("elementwise").size());
}

}  // namespace
}  // namespace test
