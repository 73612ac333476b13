#include <optional>

#include <ingot/linalg.hpp>

#include "linalg/reference.hpp"

namespace test {
namespace {

template <class T>
stack positive_definite(index_t count, index_t n) {
  const stack a = random_stack<T>(count, n, n);
  const stack square = a * adjoint(a);
  return tabulated(a.extents(), [&](index_t k, index_t i, index_t j) {
    return i == j ? square.at(k, i, j).real() + static_cast<double>(n) : square.at(k, i, j);
  });
}

/// Matrices with the rows of `values` on their diagonals.
template <class T>
stack diagonals(const device_array<T, 2>& values, index_t rows, index_t columns) {
  const stack all{values.extent(0), 1, values.extent(1), numbers_of(values)};
  return tabulated({all.count, rows, columns},
                   [&](index_t k, index_t i, index_t j) { return i == j ? all.at(k, 0, i) : 0; });
}

/// Whether the rows of `values` rise, or with a `sign` of -1 fall.
template <class T>
bool is_ordered(const device_array<T, 2>& values, T sign) {
  const std::vector<T> all = to_vector(values);
  for (std::size_t i = 1; i < all.size(); ++i) {
    if (static_cast<index_t>(i) % values.extent(1) != 0 && sign * all[i] < sign * all[i - 1]) return false;
  }
  return true;
}

// One matrix, batches for the routines of small and of larger ones, and a loop over large ones.
constexpr shape<2> hermitian_sizes[] = {{1, 1}, {1, 6}, {5, 1}, {5, 4}, {5, 11}, {3, 32}, {1, 33}, {3, 40}, {2, 260}};
constexpr shape<3> general_sizes[] = {{1, 1, 1},   {1, 5, 5},   {1, 7, 3},  {1, 3, 7},   {1, 6, 1},  {1, 1, 6},
                                      {4, 5, 5},   {4, 7, 3},   {4, 3, 7},  {4, 6, 1},   {4, 1, 6},  {3, 12, 9},
                                      {3, 32, 32}, {1, 33, 33}, {3, 40, 9}, {2, 300, 4}, {2, 4, 300}};

TEMPLATE_TEST_CASE("cholesky reads one triangle and zeroes the other", "", double, complex<float>) {
  for (const shape<2>& size : hermitian_sizes) {
    const stack a = positive_definite<TestType>(size[0], size[1]);
    for (const bool lower : {true, false}) {
      INFO(a.extents().str() << (lower ? ", lower" : ", upper"));
      const auto given = laid_out<TestType>(half_of(a, lower, not_a_number), layout::reversed);
      const stack factor = stack_of(lower ? cholesky(given) : cholesky(given, triangle::upper));
      CHECK_NUMBERS(TestType, factor.all, half_of(factor, lower).all);
      CHECK_NUMBERS(TestType, (lower ? factor * adjoint(factor) : adjoint(factor) * factor).all, a.all);
    }
  }
}

TEMPLATE_TEST_CASE("qr gives orthonormal columns and a triangle", "", double, complex<float>) {
  for (const shape<3>& size : general_sizes) {
    const stack a = random_stack<TestType>(size[0], size[1], size[2]);
    for (const bool complete : {false, true}) {
      INFO(size.str() << (complete ? ", complete" : ", reduced"));
      const auto given = laid_out<TestType>(a, layout::padded_rows);
      const auto factors = complete ? qr(given, factor_size::complete) : qr(given);
      const stack q = stack_of(std::get<0>(factors));
      const stack r = stack_of(std::get<1>(factors));
      REQUIRE(q.extents() == shape{a.count, a.rows, complete ? a.rows : std::min(a.rows, a.columns)});
      CHECK_NUMBERS(TestType, (q * r).all, a.all);
      CHECK_NUMBERS(TestType, (adjoint(q) * q).all, identity(a.count, q.columns).all);
      CHECK_NUMBERS(TestType, r.all, half_of(r, false).all);
    }
  }
}

TEMPLATE_TEST_CASE("eigh reads one triangle, and gives rising values and vectors in columns", "", double,
                   complex<float>) {
  for (const shape<2>& size : hermitian_sizes) {
    const stack a = positive_definite<TestType>(size[0], size[1]);
    for (const bool lower : {true, false}) {
      INFO(a.extents().str() << (lower ? ", lower" : ", upper"));
      const auto given = laid_out<TestType>(half_of(a, lower, not_a_number));
      const auto [w, vectors] = lower ? eigh(given) : eigh(given, triangle::upper);
      const stack v = stack_of(vectors);
      CHECK_NUMBERS(TestType, (v * diagonals(w, a.rows, a.rows) * adjoint(v)).all, a.all);
      CHECK_NUMBERS(TestType, (adjoint(v) * v).all, identity(a.count, a.rows).all);
      CHECK(is_ordered(w, detail::real_t<TestType>{1}));
    }
  }
}

TEMPLATE_TEST_CASE("svd takes tall and wide matrices, also of rank 1", "", double, complex<float>) {
  for (const shape<3>& size : general_sizes) {
    for (const bool complete : {false, true}) {
      for (const bool deficient : {false, true}) {
        INFO(size.str() << (complete ? ", complete" : ", reduced") << (deficient ? ", of rank 1" : ""));
        const stack a = deficient
                            ? random_stack<TestType>(size[0], size[1], 1) * random_stack<TestType>(size[0], 1, size[2])
                            : random_stack<TestType>(size[0], size[1], size[2]);
        const auto given = laid_out<TestType>(a, deficient ? layout::columns : layout::rows);
        const auto [left, s, right] = complete ? svd(given) : svd(given, factor_size::reduced);
        const stack u = stack_of(left);
        const stack vh = stack_of(right);
        const index_t shorter = std::min(a.rows, a.columns);
        REQUIRE(u.extents() == shape{a.count, a.rows, complete ? a.rows : shorter});
        REQUIRE(vh.extents() == shape{a.count, complete ? a.columns : shorter, a.columns});
        CHECK_NUMBERS(TestType, (u * diagonals(s, u.columns, vh.rows) * vh).all, a.all);
        CHECK_NUMBERS(TestType, (adjoint(u) * u).all, identity(a.count, u.columns).all);
        CHECK_NUMBERS(TestType, (vh * adjoint(vh)).all, identity(a.count, vh.rows).all);
        CHECK(is_ordered(s, detail::real_t<TestType>{-1}));
      }
    }
  }
}

TEST_CASE("lstsq gives NumPy's solution, residuals, rank and singular values") {
  using z = complex<double>;
  const stack a = random_stack<z>(1, 9, 4);
  const stack b = random_stack<z>(1, 9, 2);
  const auto [x, residuals, rank, s] = lstsq(laid_out<z>(a)(0), laid_out<z>(b, layout::reversed)(0));
  REQUIRE(x.shape() == shape{4, 2});
  const stack fitted = a * stack{1, 4, 2, numbers_of(x)};
  CHECK_NUMBERS(z, (adjoint(a) * fitted).all, (adjoint(a) * b).all);
  const stack misses =
      tabulated(b.extents(), [&](index_t, index_t i, index_t j) { return b.at(0, i, j) - fitted.at(0, i, j); });
  const stack squares = adjoint(misses) * misses;
  CHECK_NUMBERS(z, numbers_of(residuals), {squares.at(0, 0, 0), squares.at(0, 1, 1)});
  CHECK(rank == 4);

  const auto fit = [](const stack& matrix, const numbers& side, std::optional<double> rcond = {}) {
    return lstsq(laid_out<z>(matrix)(0), uploaded<z>(side, shape{side.size()}), rcond);
  };
  const auto shortest = fit({1, 3, 2, {1, 1, 0, 0, 0, 0}}, {4, 1, 1});
  CHECK_NUMBERS(z, numbers_of(std::get<0>(shortest)), {2, 2});
  CHECK(std::get<1>(shortest).size() == 0);
  CHECK(std::get<2>(shortest) == 1);
  CHECK_NUMBERS(z, numbers_of(std::get<3>(shortest)), {std::sqrt(2), 0});
  CHECK_NUMBERS(z, numbers_of(std::get<0>(fit({1, 1, 2, {3, 4}}, {25}))), {3, 4});
  CHECK_NUMBERS(z, numbers_of(std::get<0>(fit({1, 2, 2, {1, 0, 0, 0.01}}, {1, 1}, 0.1))), {1, 0});
  CHECK_NUMBERS(z, numbers_of(std::get<0>(fit({1, 0, 2}, {}))), {0, 0});
  CHECK_NUMBERS(z, numbers_of(std::get<1>(fit({1, 2, 0}, {3, 4}))), {25});
  CHECK(message_of<shape_error>([&] { fit(a, {1}); }) ==
        "lstsq: the right side has 1 rows, but the matrix has shape (9, 4)");
  CHECK(message_of<linalg_error>([&] { fit({1, 1, 1, {not_a_number}}, {1}); }) ==
        "lstsq: the matrix holds NaN or infinity");
}

TEST_CASE("lstsq in single precision finds the rank of a long matrix") {
  using single = complex<float>;
  constexpr index_t n = 100'000;
  const auto time = [](index_t i) { return 100 * static_cast<double>(i) / (n - 1); };
  const auto y = laid_out<single>(tabulated({1, n, 1}, [&](index_t, index_t i, index_t) { return 2 + 3 * time(i); }));
  const auto a =
      laid_out<single>(tabulated({1, n, 3}, [&](index_t, index_t i, index_t j) { return j == 0 ? 1 : time(i); }));
  const auto line = lstsq(a(0, _, slice(0, 2)), y(0));
  CHECK_NUMBERS(single, numbers_of(std::get<0>(line)), {2, 3});
  CHECK(std::get<2>(line) == 2);
  const auto repeated = lstsq(a(0), y(0));
  CHECK_NUMBERS(single, numbers_of(std::get<0>(repeated)), {2, 1.5, 1.5});
  CHECK(std::get<2>(repeated) == 2);
}

TEST_CASE("a batch is decomposed as each of its matrices is alone") {
  using single = complex<float>;
  for (const index_t count : {1, 2}) {
    INFO(count << " matrices");
    const auto copies = [&](const stack& a) { return identity(count, a.rows) * a; };
    const auto graded = laid_out<single>(copies({1, 3, 3, {1e8, 0, 0, 0, 2, 1, 0, 1, 2}}));
    const floats rising = to_vector(std::get<0>(eigh(graded)));
    CHECK_CLOSE(floats(rising.end() - 3, rising.end()), {1, 3, 1e8}, 1e-6);
    const floats falling = to_vector(std::get<1>(svd(graded)));
    CHECK_CLOSE(floats(falling.end() - 3, falling.end()), {1e8, 3, 1}, 1e-6);
    for (const double scale : {1e-25, 1e25}) {
      const stack a = copies({1, 3, 2, {3 * scale, 0, 4 * scale, 5 * scale, 0, 4 * scale}});
      const stack r = stack_of(std::get<1>(qr(laid_out<single>(a))));
      CHECK_NUMBERS(single, (stack{1, 2, 2, {1 / scale, 0, 0, 1 / scale}} * r).all,
                    copies({1, 2, 2, {-5, -4, 0, -5}}).all);
    }
  }
}

TEST_CASE("qr refuses a matrix whose workspace cuSOLVER cannot count") {
  const auto one = laid_out<double>(identity(1, 1));
  for (const int power : {26, 27}) {  // The count is negative for the first, and small for the second.
    const auto tall = broadcast_to(one, 1, index_t{1} << power, 33);
    CHECK(message_of<shape_error>([&] { static_cast<void>(qr(tall)); }).find("cannot count") != std::string::npos);
  }
}

TEST_CASE("decompositions of empty matrices have NumPy's shapes, and identities where they are complete") {
  const auto flat = laid_out<double>({2, 3, 0});
  CHECK(std::get<0>(qr(flat)).shape() == shape{2, 3, 0});
  CHECK(numbers_of(std::get<0>(qr(flat, factor_size::complete))) == identity(2, 3).all);
  CHECK(numbers_of(std::get<0>(svd(flat))) == identity(2, 3).all);
  CHECK(numbers_of(std::get<2>(svd(matrix_transpose(flat)))) == identity(2, 3).all);
  CHECK(std::get<1>(svd(flat)).shape() == shape{2, 0});
  for (const auto& none : {laid_out<double>({0, 3, 3}), laid_out<double>({2, 0, 0})}) {
    CHECK(cholesky(none).shape() == none.shape());
    CHECK(std::get<1>(eigh(none)).shape() == none.shape());
    CHECK(std::get<1>(qr(none)).shape() == none.shape());
    CHECK(std::get<2>(svd(none)).shape() == none.shape());
  }
}

TEST_CASE("decompositions report bad matrices") {
  const auto failure = [](const auto& call) {
    return message_of<linalg_error>([&] {
      static_cast<void>(call());
      synchronize();
    });
  };
  const auto indefinite = laid_out<double>({2, 2, 2, {2, 1, 1, 2, /**/ 1, 2, 2, 1}});
  CHECK(failure([&] { return cholesky(indefinite); }) == "cholesky: matrix 1 of the batch is not positive definite");
  CHECK(failure([&] { return cholesky(indefinite(slice(1, 2))); }) == "cholesky: the matrix is not positive definite");
  const auto spoilt = laid_out<double>({2, 2, 2, {2, 1, not_a_number, 2, /**/ 1, 2, 2, 1}});
  CHECK(failure([&] { return cholesky(spoilt(slice(0, 1))); }) == "cholesky: the matrix is not positive definite");
  const auto second_spoilt = laid_out<double>({2, 2, 2, {2, 1, 1, 2, /**/ 2, 1, not_a_number, 2}});
  CHECK(failure([&] { return cholesky(second_spoilt); }) == "cholesky: matrix 1 of the batch is not positive definite");
  CHECK(failure([&] { return eigh(spoilt); }) == "eigh: matrix 0 of the batch holds NaN or infinity");
  CHECK(failure([&] { return svd(spoilt(slice(0, 1))); }) == "svd: the matrix holds NaN or infinity");
  const auto wide = indefinite(_, slice(0, 1));
  CHECK_THROWS_AS(cholesky(wide), shape_error);
  CHECK_THROWS_AS(eigh(wide), shape_error);
}

#ifdef __CUDACC__
TEST_CASE("cholesky and qr run in a graph, which eigh and svd refuse") {
  for (const shape<2>& size : {shape{4, 5}, shape{1, 5}, shape{1, 300}}) {
    INFO(size[0] << " matrices of order " << size[1]);
    const stack a = positive_definite<double>(size[0], size[1]);
    const auto given = laid_out<double>(a);
    device_array<double, 3> l;
    CHECK_NOTHROW(capture([&] { l = cholesky(given); }).launch());
    CHECK_NUMBERS(double, (stack_of(l) * adjoint(stack_of(l))).all, a.all);
    device_array<double, 3> q;
    device_array<double, 3> r;
    CHECK_NOTHROW(capture([&] { std::tie(q, r) = qr(given); }).launch());
    CHECK_NUMBERS(double, (stack_of(q) * stack_of(r)).all, a.all);
    CHECK_THROWS_AS(capture([&] { static_cast<void>(eigh(given)); }), device_error);
    CHECK_THROWS_AS(capture([&] { static_cast<void>(svd(given)); }), device_error);
  }
}
#endif

}  // namespace
}  // namespace test
