// The routines that a team of threads runs on each matrix of a batch, with one thread standing in for the team.
#include <algorithm>
#include <ingot/linalg/jacobi.hpp>
#include <ingot/linalg/refactor.hpp>

#include "linalg/reference.hpp"

namespace test {
namespace {

using detail::solvers::column_major;

struct lone_thread {
  template <class Test>
  bool any(index_t count, const Test& test) const {
    bool found = false;
    for (int i = 0; i < count; ++i) found = test(i) || found;
    return found;
  }
  template <class Action>
  void each(index_t count, const Action& action) const {
    for (int i = 0; i < count; ++i) action(i);
  }
};

template <class T>
struct one_matrix {
  explicit one_matrix(const stack& a, double scale = 1) : rows(a.rows), columns(a.columns) {
    for (const number z : adjoint(a).all) elements.push_back(element<T>(std::conj(z) * scale));
  }

  column_major<T> view() { return {elements.data(), 1, rows, columns, rows * columns}; }
  detail::solvers::matrices<T, 0> as_original() { return {elements.data(), {}, 1, rows}; }
  stack values(double scale = 1) {
    return tabulated({1, rows, columns}, [&](index_t, index_t i, index_t j) {
      const T x = view().at(0, i, j);
      return number(detail::scalar::real_part(x), detail::scalar::imaginary_part(x)) / scale;
    });
  }

  index_t rows, columns;
  std::vector<T> elements;
};

/// Powers of two whose squares leave the range of a type.
template <class T>
doubles scales() {
  return sizeof(detail::real_t<T>) == 4 ? doubles{1, 0x1p-90, 0x1p90} : doubles{1, 0x1p-900, 0x1p900};
}

/// The values that Jacobi's method finds in `a` times `scale`, over `scale`. Checks their vectors.
template <class T, bool Hermitian>
doubles jacobi_values(const stack& a, double scale = 1) {
  one_matrix<T> given(a, scale);
  one_matrix<T> u(stack{1, a.rows, a.rows});
  one_matrix<T> vh(stack{1, a.columns, a.columns});
  std::vector<detail::real_t<T>> found(static_cast<std::size_t>(a.columns));
  int unconverged = -1;
  const detail::solvers::jacobi<T, Hermitian> routine{given.view(), u.view(), vh.view(), found.data(), &unconverged};
  std::vector<char> room(static_cast<std::size_t>(routine.room_bytes()));
  routine(lone_thread{}, 0, room.data());
  CHECK(unconverged == 0);

  doubles sizes;
  for (const auto value : found) sizes.push_back(value / scale);
  const stack left = u.values();
  const stack right = Hermitian ? adjoint(left) : vh.values();
  const stack middle =
      tabulated(a.extents(), [&](index_t, index_t i, index_t j) { return i == j ? sizes.data()[i] : 0; });
  CHECK_NUMBERS(T, (left * middle * right).all, a.all);
  CHECK_NUMBERS(T, (adjoint(left) * left).all, identity(1, a.rows).all);
  CHECK_NUMBERS(T, (adjoint(right) * right).all, identity(1, a.columns).all);
  CHECK((Hermitian ? std::is_sorted(sizes.begin(), sizes.end()) : std::is_sorted(sizes.rbegin(), sizes.rend())));
  return sizes;
}

TEMPLATE_TEST_CASE("Jacobi's method takes matrices of any rank and scale", "", double, complex<float>) {
  for (const auto& [m, n] : {std::pair<index_t, index_t>{1, 1}, {2, 2}, {3, 3}, {6, 1}, {7, 4}, {8, 8}, {32, 31}}) {
    for (const index_t rank : {index_t{0}, index_t{1}, n}) {
      const stack tall = random_stack<TestType>(1, m, rank);
      const stack general = tall * random_stack<TestType>(1, rank, n);
      const stack hermitian = tall * adjoint(tall);
      for (const double scale : scales<TestType>()) {
        INFO(m << " by " << n << " of rank " << rank << ", times " << scale);
        jacobi_values<TestType, false>(general, scale);
        jacobi_values<TestType, true>(hermitian, scale);
      }
    }
  }
}

TEST_CASE("Jacobi's method finds small values beside a large one, and negative and repeated ones") {
  using single = complex<float>;
  const stack graded{1, 3, 3, {1e8, 0, 0, 0, 2, 1, 0, 1, 2}};
  CHECK_CLOSE(jacobi_values<single, true>(graded), {1, 3, 1e8}, 1e-6);
  CHECK_CLOSE(jacobi_values<single, false>(graded), {1e8, 3, 1}, 1e-6);
  const stack hollow{1, 3, 3, {0, 1, 1, 1, 0, 1, 1, 1, 0}};
  CHECK_CLOSE(jacobi_values<double, true>(hollow), {-1, -1, 2}, 1e-14);
  CHECK_CLOSE(jacobi_values<double, false>({1, 3, 3, {0, 1, 0, 0, 0, -1, 1, 0, 0}}), {1, 1, 1}, 1e-14);
}

TEST_CASE("an LU factorisation is made again past a pivot of 0, and left alone if it looks sound") {
  one_matrix<double> original({1, 3, 3, {0, 1, 2, 0, 3, 4, 0, 5, 7}});
  ints pivots(3);
  const auto again = [&](one_matrix<double> lu) {
    detail::solvers::refactor_lu<double, 0>{{original.as_original(), lu.view()}, pivots.data()}(lone_thread{}, 0,
                                                                                                nullptr);
    return lu.values().all;
  };
  CHECK(again(one_matrix<double>(identity(1, 3))) == identity(1, 3).all);
  CHECK_NUMBERS(double, again(original), {0, 1, 2, 0, 5, 7, 0, 0.6, -0.2});
  CHECK(pivots == ints{1, 3, 3});
}

TEMPLATE_TEST_CASE("a QR factorisation is made again at any scale", "", double, complex<float>) {
  for (const auto& [m, n] : {std::pair<index_t, index_t>{1, 1}, {5, 5}, {7, 3}, {3, 7}}) {
    const stack a = random_stack<TestType>(1, m, n);
    for (const double scale : scales<TestType>()) {
      INFO(m << " by " << n << ", times " << scale);
      one_matrix<TestType> original(a, scale);
      one_matrix<TestType> factored(stack{1, m, n});
      one_matrix<TestType> tau(stack{1, std::min(m, n), 1});
      detail::solvers::refactor_qr<TestType, 0>{{original.as_original(), factored.view()}, tau.view()}(lone_thread{}, 0,
                                                                                                       nullptr);
      const stack below = factored.values();
      stack product = half_of(factored.values(scale), false);
      for (index_t step = tau.rows - 1; step >= 0; --step) {
        const stack v = tabulated({1, m, 1}, [&](index_t, index_t i, index_t) {
          return i > step ? below.at(0, i, step) : i == step ? 1 : 0;
        });
        const stack removed = v * stack{1, 1, 1, {tau.values().at(0, step, 0)}} * adjoint(v) * product;
        for (std::size_t i = 0; i < product.all.size(); ++i) product.all[i] -= removed.all[i];
      }
      CHECK_NUMBERS(TestType, product.all, a.all);
    }
  }
}

}  // namespace
}  // namespace test
