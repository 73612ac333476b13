#include <ingot/linalg.hpp>
#include <thread>

#include "linalg/reference.hpp"

namespace test {
namespace {

/// Well conditioned. The large entries lie `shift` rows from the diagonal, which forces swaps.
template <class T>
stack regular(index_t count, index_t n, index_t shift = 1) {
  stack a = random_stack<T>(count, n, n);
  for (index_t k = 0; k < count; ++k) {
    for (index_t j = 0; j < n; ++j) a.at(k, (j + shift * (k + 1)) % n, j) += static_cast<double>(n + 2);
  }
  return a;
}

struct system_size {
  index_t matrices, sides, n, columns;

  std::string str() const {
    return detail::text(matrices, " matrices of order ", n, ", ", sides, " sides of ", columns, " columns");
  }
};

// One matrix, a batch, a loop over large ones, and each operand broadcast, with one column and with several.
constexpr system_size system_sizes[] = {{1, 1, 7, 1},   {1, 1, 7, 3}, {5, 5, 6, 1}, {5, 5, 6, 9},
                                        {1, 4, 5, 1},   {1, 4, 5, 2}, {3, 1, 5, 2}, {2, 2, 260, 1},
                                        {2, 2, 260, 2}, {3, 3, 1, 1}, {3, 3, 70, 2}};

TEMPLATE_TEST_CASE("solve and lu_solve take batches in any layout", "", double, complex<float>) {
  for (const system_size& size : system_sizes) {
    const stack a = regular<TestType>(size.matrices, size.n);
    const stack b = random_stack<TestType>(size.sides, size.n, size.columns);
    const stack expected = identity(size.matrices, size.n) * b;
    for (const layout how : all_layouts) {
      INFO(size.str() << ", layout " << static_cast<int>(how));
      const auto matrix = laid_out<TestType>(a, how);
      const auto sides = laid_out<TestType>(b, how);
      CHECK_NUMBERS(TestType, (a * stack_of(solve(matrix, sides))).all, expected.all);
      const auto factors = lu_factor(matrix);
      CHECK_NUMBERS(TestType, (a * stack_of(lu_solve(factors, sides))).all, expected.all);
      const auto moved = laid_out<TestType>(stack_of(std::get<0>(factors)), how);
      CHECK_NUMBERS(TestType, (a * stack_of(lu_solve(moved, std::get<1>(factors), sides))).all, expected.all);
    }
  }
}

TEMPLATE_TEST_CASE("solve_triangular reads only its triangle, in any layout", "", double, complex<float>) {
  for (const system_size& size : system_sizes) {
    const stack a = regular<TestType>(size.matrices, size.n, 0);
    const stack b = random_stack<TestType>(size.sides, size.n, size.columns);
    const stack expected = identity(size.matrices, size.n) * b;
    for (const layout how : all_layouts) {
      for (const bool lower : {false, true}) {
        INFO(size.str() << ", layout " << static_cast<int>(how) << (lower ? ", lower" : ", upper"));
        const auto x = solve_triangular(laid_out<TestType>(half_of(a, lower, not_a_number), how),
                                        laid_out<TestType>(b, how), lower ? triangle::lower : triangle::upper);
        CHECK_NUMBERS(TestType, (half_of(a, lower) * stack_of(x)).all, expected.all);
      }
    }
  }
}

TEMPLATE_TEST_CASE("inv gives the inverse, and leaves its operand alone", "", double, complex<float>) {
  for (const auto& [count, n] : {std::pair(1, 1), {1, 9}, {6, 4}, {2, 260}}) {
    INFO(count << " matrices of order " << n);
    const stack a = regular<TestType>(count, n);
    auto kept = uploaded<TestType>(a.all, a.extents());
    CHECK_NUMBERS(TestType, (a * stack_of(inv(kept(ellipsis)))).all, identity(count, n).all);
    CHECK(numbers_of(kept) == a.all);
  }
}

TEST_CASE("lu_factor gives SciPy's factors and pivots") {
  const stack square{1, 3, 3, {1, 3, 3, 4, 5, 6, 8, 8, 10}};
  for (const index_t count : {1, 2}) {
    INFO(count << " matrices");
    const auto [lu, pivots] = lu_factor(laid_out<double>(identity(count, 3) * square));
    const stack expected{1, 3, 3, {8, 8, 10, 0.125, 2, 1.75, 0.5, 0.5, 0.125}};
    CHECK_NUMBERS(double, numbers_of(lu), (identity(count, 3) * expected).all);
    CHECK(to_vector(pivots) == ints(static_cast<std::size_t>(3 * count), 2));
    const auto [singular, swaps] =
        lu_factor(laid_out<double>(identity(count, 3) * stack{1, 3, 3, {0, 1, 2, 0, 3, 4, 0, 5, 7}}));
    CHECK_NUMBERS(double, numbers_of(singular),
                  (identity(count, 3) * stack{1, 3, 3, {0, 1, 2, 0, 5, 7, 0, 0.6, -0.2}}).all);
    CHECK(to_vector(swaps) == (count == 1 ? ints{0, 2, 2} : ints{0, 2, 2, 0, 2, 2}));
  }
  const auto [wide, wide_pivots] = lu_factor(laid_out<double>({1, 2, 3, {1, 2, 3, 4, 4, 8}}));
  CHECK_NUMBERS(double, numbers_of(wide), {4, 4, 8, 0.25, 1, 1});
  CHECK(to_vector(wide_pivots) == ints{1, 1});
  const auto [tall, tall_pivots] = lu_factor(laid_out<double>({2, 2, 1, {1, 4, 8, 2}}));
  CHECK_NUMBERS(double, numbers_of(tall), {4, 0.25, 8, 0.25});
  CHECK(to_vector(tall_pivots) == ints{1, 0});
}

TEST_CASE("det and slogdet count swaps, and survive singular and badly scaled matrices") {
  const auto a = laid_out<double>({4, 2, 2, {1, 2, 3, 4, /**/ 3, 1, 1, 2, /**/ 0, 1, 0, 4, /**/ 1e300, 0, 0, -1e300}});
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK_CLOSE(to_vector(det(a)), {-2, 5, 0, -infinity}, 1e-14);
  const auto [signs, logarithms] = slogdet(a);
  CHECK(to_vector(signs) == doubles{-1, 1, 0, -1});
  CHECK_CLOSE(to_vector(logarithms), {std::log(2), std::log(5), -infinity, 600 * std::log(10)}, 1e-14);

  const doubles scales{1e300, 1e300, 1e-300, 3e-300};
  const stack uneven =
      tabulated({1, 4, 4}, [&](index_t, index_t i, index_t j) { return i == j ? scales.data()[i] : 0; });
  CHECK_CLOSE(to_vector(det(laid_out<double>(uneven))), {3}, 1e-14);
  const auto z = laid_out<complex<float>>({1, 2, 2, {{0, 1}, 2, 3, {4, 1}}});
  CHECK_NUMBERS(float, numbers_of(det(z)), {{-7, 4}});
  CHECK_NUMBERS(float, numbers_of(std::get<0>(slogdet(z))), {number(-7, 4) / std::sqrt(65)});
}

TEST_CASE("a right side of rank 1 is a vector, and expressions of integers are solved in double") {
  const auto a = device_array<int, 2>::from({{0, 1}, {2, 1}});
  const auto b = device_array<double, 1>::from({2, 8});
  const device_array<double, 1> x = solve(a * 2, b);
  CHECK_CLOSE(to_vector(x), {1.5, 1}, 1e-14);
  const device_array<double, 0> determinant = det(a * 2);
  CHECK_CLOSE(to_vector(determinant), {-8}, 1e-14);
  const auto each = solve(laid_out<double>({2, 2, 2, {2, 0, 0, 4, /**/ 0, 1, 1, 0}}), b);
  CHECK(each.shape() == shape{2, 2});
  CHECK_CLOSE(to_vector(each), {1, 2, 8, 2}, 1e-14);
}

TEST_CASE("the batch axes of a system broadcast against each other") {
  const auto a = uploaded<double>({2, 4}, shape{2, 1, 1, 1});
  const auto x = solve(a, laid_out<double>({3, 1, 2, {4, 8, 12, 16, 20, 24}}));
  CHECK(x.shape() == shape{2, 3, 1, 2});
  CHECK_CLOSE(to_vector(x), {2, 4, 6, 8, 10, 12, 1, 2, 3, 4, 5, 6}, 1e-14);
}

TEST_CASE("systems may be empty") {
  for (const shape<3> extents : {shape{0, 3, 3}, shape{2, 0, 0}}) {
    INFO(extents.str());
    const auto a = laid_out<double>({extents[0], extents[1], extents[2]});
    CHECK(solve(a, a).shape() == extents);
    CHECK(solve_triangular(a, a).shape() == extents);
    CHECK(lu_solve(lu_factor(a), a).shape() == extents);
    CHECK(inv(a).shape() == extents);
    CHECK(to_vector(det(a)) == doubles(static_cast<std::size_t>(extents[0]), 1));
    CHECK(to_vector(std::get<1>(slogdet(a))) == doubles(static_cast<std::size_t>(extents[0]), 0));
  }
  CHECK(solve(laid_out<double>(identity(1, 3)), laid_out<double>({1, 3, 0})).shape() == shape{1, 3, 0});
}

TEST_CASE("a singular matrix is reported once, at the next wait") {
  const auto b = laid_out<double>({1, 2, 1, {1, 1}});
  const auto alone = laid_out<double>({1, 2, 2, {1, 2, 2, 4}});
  const auto second = laid_out<double>({3, 2, 2, {1, 0, 0, 1, /**/ 1, 2, 0, 0, /**/ 2, 0, 0, 2}});
  const auto at_next_wait = [](const auto&) { return message_of<linalg_error>([] { synchronize(); }); };
  CHECK(at_next_wait(solve(alone, b)) == "solve: the matrix is singular");
  CHECK(at_next_wait(solve(second, b)) == "solve: matrix 1 of the batch is singular");
  CHECK(at_next_wait(inv(alone)) == "inv: the matrix is singular");
  CHECK(at_next_wait(solve_triangular(second, b)) == "solve_triangular: matrix 1 of the batch is singular");
  CHECK(at_next_wait(lu_factor(alone)).empty());
  CHECK(at_next_wait(lu_solve(lu_factor(alone), b)) == "lu_solve: the matrix is singular");
  CHECK(at_next_wait(det(alone)).empty());
}

TEST_CASE("NaN in a system gives NaN, and spares the rest of its batch") {
  for (const auto& [count, n] : {std::pair<index_t, index_t>{1, 3}, {3, 3}, {1, 40}, {3, 40}}) {
    for (index_t place = 0; place < 9; ++place) {
      const index_t i = place / 3 * (n - 1) / 2, j = place % 3 * (n - 1) / 2;
      INFO(count << " matrices of order " << n << ", with NaN at " << i << ", " << j);
      stack a = regular<double>(count, n);
      a.at(0, i, j) = not_a_number;
      const auto matrix = laid_out<double>(a);
      const doubles x = to_vector(solve(matrix, laid_out<double>(random_stack<double>(count, n, 1))));
      CHECK(std::isnan(x.front()));
      CHECK(std::isfinite(x.back()) == (count > 1));
      CHECK(std::isnan(to_vector(det(matrix)).front()));
    }
  }
}

TEST_CASE("solvers refuse shapes and pivots that do not fit") {
  const auto a = laid_out<double>(identity(2, 3));
  const auto wide = a(_, slice(0, 2));
  const auto refusal = [](const auto& call) { return message_of<shape_error>([&] { static_cast<void>(call()); }); };
  CHECK(refusal([&] { return solve(wide, wide); }) == "solve: the last two axes of shape (2, 2, 3) are not square");
  CHECK(refusal([&] { return inv(wide); }) == "inv: the last two axes of shape (2, 2, 3) are not square");
  CHECK(refusal([&] { return det(wide); }) == "det: the last two axes of shape (2, 2, 3) are not square");
  CHECK(refusal([&] { return solve_triangular(a, wide); }) ==
        "solve_triangular: the right side has 2 rows, but the matrix has shape (2, 3, 3)");
  CHECK(refusal([&] { return solve(a, laid_out<double>(identity(3, 3))); }) ==
        "solve: the batch axes of shapes (2, 3, 3) and (3, 3, 3) do not broadcast");
  CHECK(refusal([&] {
          return lu_factor(broadcast_to(a(slice(0, 1), slice(0, 1), slice(0, 1)), 1, 1, index_t{1} << 31));
        }) == "lu_factor: the matrices of shape (1, 1, 2147483648) have 2^31 or more rows or columns");
  CHECK(refusal([&] { return lu_solve(a, device_array<int, 2>::from({{0, 1, 2}}), a); }) ==
        "lu_solve: pivots of shape (1, 3) are not for shape (2, 3, 3)");
  const auto stray = device_array<int, 2>::from({{0, 1, 2}, {0, 3, 2}});
  CHECK(message_of<index_error>([&] { numbers_of(lu_solve(a, stray, a)); }) ==
        "an array of indices holds 3, which is out of range for an axis of extent 3");
}

#ifdef __CUDACC__
TEST_CASE("a triangular matrix is not copied") {
  constexpr index_t n = 4096;
  device_array<double, 3> a(1, n, n);
  const auto b = laid_out<double>({1, n, 1});
  for (const auto& matrix : {a(ellipsis), matrix_transpose(a)}) {
    const std::size_t before = memory_info().in_use;
    const graph holder = capture([&] { static_cast<void>(solve_triangular(matrix, b, triangle::lower)); });
    CHECK(memory_info().in_use - before < sizeof(double) * n * n / 2);
  }
}

TEST_CASE("solvers run in a graph, and report from it") {
  for (const auto& [count, n] : {std::pair(4, 5), {1, 5}, {1, 300}}) {
    INFO(count << " matrices of order " << n);
    const stack b = random_stack<double>(count, n, 2);
    const auto sides = laid_out<double>(b);
    const auto matrix = laid_out<double>({count, n, n});
    device_array<double, 3> x;
    const graph steps = capture([&] { x = solve(matrix, sides); });
    steps.launch();
    CHECK_FALSE(message_of<linalg_error>([] { synchronize(); }).empty());
    const stack a = regular<double>(count, n);
    matrix(ellipsis) = laid_out<double>(a);
    steps.launch();
    CHECK_NUMBERS(double, (a * stack_of(x)).all, b.all);
  }
}

TEST_CASE("in a loop or a child graph a small system is solved, and a large one solved or refused") {
  for (const index_t n : {8, 513}) {
    INFO("order " << n);
    const stack a = regular<double>(1, n);
    const stack b = random_stack<double>(1, n, 1);
    const auto matrix = laid_out<double>(a);
    const auto sides = laid_out<double>(b);
    device_array<double, 3> x(1, n, 1);
    auto again = device_array<bool, 0>::from(std::array{true}, shape<0>{});
    const auto step = [&] { copy(x, solve(matrix, sides)); };
    const auto check = [&](const auto& statements) {
      copy(x, sides);
      const std::string refusal = message_of<device_error>([&] { capture(statements).launch(); });
      if (n == 8 || refusal.empty()) {
        CHECK_NUMBERS(double, (a * stack_of(x)).all, b.all);
      } else {
        CHECK(refusal.find("cuSOLVER") != std::string::npos);
      }
    };
    check([&] {
      while_loop(again, [&] {
        step();
        again = false;
      });
    });
    const graph child = capture(step);
    check([&] { child.launch(); });
  }
}

TEST_CASE("solvers leave the caller's error pending") {
  const stack a = regular<double>(3, 40);
  const auto matrix = laid_out<double>(a);
  REQUIRE(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  const auto batch = inv(matrix);
  const auto single = inv(matrix(slice(0, 1)));
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  CHECK_NUMBERS(double, (a * stack_of(batch)).all, identity(3, 40).all);
}

TEST_CASE("solvers follow the streams of several threads, after the writes of another") {
  const stack a = regular<double>(1, 300);
  const stack b = random_stack<double>(1, 300, 2);
  const auto source = laid_out<double>(a);
  const auto sides = laid_out<double>(b);
  const auto matrix = laid_out<double>({1, 300, 300});
  device_array<char, 1> ballast(1 << 28);
  const stream writer;
  {
    const stream_guard use(writer);
    for (int i = 0; i < 200; ++i) REQUIRE(cudaMemsetAsync(ballast.data(), 0, 1 << 28, writer.native()) == cudaSuccess);
    matrix(ellipsis) = source;
  }
  device_array<double, 3> solutions[3];
  {
    std::vector<std::jthread> threads;
    for (auto& x : solutions) {
      threads.emplace_back([&] {
        const stream own;
        const stream_guard use(own);
        x = solve(matrix, sides);
      });
    }
  }
  for (const auto& x : solutions) CHECK_NUMBERS(double, (a * stack_of(x)).all, b.all);
}
#endif

}  // namespace
}  // namespace test
