// Statistics, products, calculus, layouts and selection against NumPy. Each statement runs on all the matrices in
// cases/routines.txt, which have NaN, ties, empty axes and shapes that do not fit. routines.py defines the answers.
#include <cuda/std/tuple>
#include <functional>

#include "cases.hpp"

namespace test {
namespace {

using matrix = array<float, 2>;

/// Calls `compare` on each matrix with the suffix of its answers' keys. Where NumPy refuses `name`, it must throw.
void for_each_matrix(const std::string& name,
                     const std::function<std::string(const matrix&, const std::string&)>& compare) {
  int count = 0;
  for (const auto& [key, given] : answers("routines")) {
    if (!key.starts_with("matrix.")) continue;
    const std::string suffix = key.substr(key.find('.'));
    const std::string& expected = answers("routines").at(name + suffix).dtype;
    const matrix x = operand_from<float, 2>(given);
    INFO(name + suffix);
    if (expected == "error") {
      CHECK_THROWS_AS(compare(x, suffix), error);
    } else {
      CHECK(compare(x, suffix) == std::string());
      ++count;
    }
  }
  CHECK(count > 0);
}

template <class Array>
std::string differs(const std::string& key, const Array& got) {
  return difference(answers("routines").at(key), got);
}

/// `routine` makes an operand of a matrix.
template <class Routine>
void check_routine(const std::string& name, const Routine& routine) {
  for_each_matrix(name,
                  [&](const matrix& x, const std::string& suffix) { return differs(name + suffix, eval(routine(x))); });
}

/// `routine` makes a tuple of arrays, with one statement, which compiles sooner than several.
template <class Routine>
void check_routines(const std::vector<std::string>& names, const Routine& routine) {
  for_each_matrix(names[0], [&](const matrix& x, const std::string& suffix) {
    std::string all;
    auto name = names.begin();
    std::apply([&](const auto&... got) { ((all += differs(*name++ + suffix, got)), ...); }, routine(x));
    return all;
  });
}

auto whole_numbers(const view<const float, 2>& x) { return eval(saturate_cast<std::int8_t>(x * 4)); }

view<const float, 3> cube(const view<const float, 2>& x) { return sliding_window_view(x, {2}, axis<1>); }

#define CHECK_ROUTINE(name, ...) check_routine(name, [&](const matrix& x) { return __VA_ARGS__; })

constexpr slice first(index_t count) { return {0, count}; }

TEST_CASE("reductions that ignore NaN give NumPy's answers") {
  check_routines({"nansum", "nanprod", "nanmean", "nanvar"}, [](const matrix& x) {
    return eval(nansum(x, axis<1>), nanprod(x(_, first(9)), axis<1>), nanmean(x, axis<1>), nanvar(x, axis<1>, ddof{1}));
  });
  check_routines({"nanmin", "nanmax", "nanargmin", "nanargmax", "ptp"}, [](const matrix& x) {
    constexpr auto rows = axis<1>;
    const auto some = x(first(4));  // The fifth row may be all NaN, and then has no index.
    return eval(nanmin(x, rows), nanmax(x, rows), nanargmin(some, rows), nanargmax(some, rows), ptp(x, rows));
  });
  CHECK_ROUTINE("nanstd", nanstd(cast<double>(x), axis<0>, keepdims));
}

TEST_CASE("weighted averages give NumPy's answers") {
  CHECK_ROUTINE("average", average(x, arange<std::int8_t>(1, x.extent(0) + 1), axis<0>));
  CHECK_ROUTINE("average_whole", average(whole_numbers(x), abs(x)));
  const matrix x(2, 3);
  CHECK(message_of<shape_error>([&] { static_cast<void>(average(x, x(0), keepdims, axis<0>)); }) ==
        "average: the weights' shape (3,) is not that of the reduced axes, (2,)");
  CHECK_THROWS_AS(average(x, x(first(1))), shape_error);
}

TEST_CASE("values are brought into range") {
  check_routines(
      {"nan_to_num", "saturate_cast_uint8", "saturate_cast_int64", "saturate_cast_int8", "saturate_cast_float16"},
      [](const matrix& x) {
        return eval(nan_to_num(cast<half>(x), 0.1, {}, -9), saturate_cast<std::uint8_t>(x * 90),
                    saturate_cast<std::int64_t>(x * 0x1p62),
                    saturate_cast<std::int8_t>(cast<int>(whole_numbers(x)) * 16), saturate_cast<half>(x * 30001));
      });
}

TEST_CASE("products give NumPy's answers") {
  CHECK_ROUTINE("trace", trace(x, 1));
  CHECK_ROUTINE("vecdot", vecdot(whole_numbers(x) * complex<double>(0, 1) + 1, whole_numbers(x)(0), axis<0>));
  CHECK_ROUTINE("cross", cross(x, x(_, 0), axis<0>));
  CHECK_ROUTINE("tensordot", tensordot(cube(x), transpose(x(_, slice(1, _))), axis<1, 0>, axis<0, -1>));
  CHECK_ROUTINE("tensordot_count", tensordot<1>(transpose(x(_, first(4))), x(_, first(3))));
  CHECK_ROUTINE("einsum_batched",
                einsum<"bij,bjk->bik">(cube(x(_, first(4))), x(first(1), first(2), newaxis) * x(_, newaxis, first(3))));
  CHECK_ROUTINE("einsum_implicit", einsum<"...j, jj, B">(x, x, whole_numbers(x)(0)));
  CHECK_ROUTINE("einsum_wraps", einsum<"i...,i...->...">(whole_numbers(x), whole_numbers(x)));
  const matrix x(2, 3);
  CHECK_THROWS_AS(tensordot(x, x(first(1))), shape_error);
  CHECK(message_of<shape_error>([&] { static_cast<void>(einsum<"ij,jk">(x, x)); }) ==
        "einsum: in ij,jk, operand 1 of shape (2, 3) gives a subscript a second extent");
}

TEST_CASE("gradients, interpolation and polynomials give NumPy's answers") {
  CHECK_ROUTINE("gradient", gradient(x, 0.5, axis<1>));
  CHECK_ROUTINE("gradient_uneven", gradient(x, array<int, 1>::from({0, 1, 4, 6, 14}), axis<0>));
  CHECK_ROUTINE("interp", interp(x * 3, floor_divide(square(arange<int>(x.extent(1))), 3) - 1.5, x(0)));
  CHECK_ROUTINE("interp_ends", interp(x, array<float, 1>::from({-1, 0, 1, 2.5F}), x(1, first(4)), -7, 7));
  CHECK_ROUTINE("polyval", polyval(x(0, first(4)), x));
  CHECK_ROUTINE("polyval_list", polyval({2, 0, -1}, x));
  const auto [down, across] = gradient(matrix(2, 3));
  static_assert(std::is_same_v<decltype(across), const decltype(gradient(matrix(), axis<1>))>);
  CHECK(down.shape() == shape{2, 3});
}

TEST_CASE("grids, repeats and stacks give NumPy's answers") {
  const auto subtracted = [](const auto& grids) { return std::get<0>(grids) - std::get<1>(grids); };
  CHECK_ROUTINE("like", zeros_like(x) + ones_like<std::int8_t>(x) + full_like(whole_numbers(x), 2.7));
  CHECK_ROUTINE("meshgrid", subtracted(meshgrid(x(_, 0), x(0))));
  CHECK_ROUTINE("meshgrid_ij", subtracted(meshgrid(x(_, 0), x(first(2), first(2)), mesh_indexing::ij)));
  CHECK_ROUTINE("repeat", repeat(x(_, first(4)), x.extent(0) - 1, axis<1>));
  CHECK_ROUTINE("tile", tile(x(_, first(4)), {2, x.extent(0) / 2, 3}));
  CHECK_ROUTINE("vstack", vstack(x(_, first(3)), arange<int>(3)));
  CHECK_ROUTINE("hstack", hstack(x(_, first(2)), x(first(3), first(4))));
  CHECK_ROUTINE("column_stack", column_stack(x(_, 0), x(_, first(2))));
  CHECK_ROUTINE("diag", diag(diag(x, 1), x.extent(0) - 3));

  const matrix x(2, 3);
  const array<int, 2> room = empty_like<int>(transpose(x) + 1);
  const auto [rows, columns] = room.shape();
  CHECK(longs{rows, columns, room.device()} == longs{3, 2, x.device()});
  CHECK(repeat(x, 2).shape() == shape{12});
  CHECK(tile(x, 2).shape() == shape{2, 6});
  CHECK(tile(x, {x.extent(0)}).shape() == shape{2, 6});
  CHECK(hstack(x(0), x(0, 0)).shape() == shape{4});
  CHECK_THROWS_AS(tile(x, -1), value_error);
  CHECK_THROWS_AS(repeat(x, index_t{1} << 62), shape_error);
  CHECK_THROWS_AS(diag(x(0), std::numeric_limits<index_t>::min()), shape_error);
  CHECK_THROWS_AS(full_like<std::uint8_t>(x, 256), value_error);
}

using line = array<int, 1>;
using table = array<int, 2>;

TEST_CASE("assignments under a mask give NumPy's answers") {
  for_each_matrix("assigned", [](const matrix& given, const std::string& suffix) {
    matrix x = given;
    x(x < 0) = 8;
    x(x(_, 0) > 1) *= x(0, 0);
    return differs("assigned" + suffix, x);
  });

  auto counts = array<std::uint8_t, 1>::from({1, 2, 3});
  CHECK_THROWS_AS(counts(counts > 1) = 300, value_error);
  CHECK(message_of<shape_error>([&] { counts(counts(slice(0, 1)) > 0) = 0; }) ==
        "index: the mask's shape (1,) is not that of the first axes of (3,)");
  CHECK(values(counts) == std::vector<std::uint8_t>{1, 2, 3});
}

TEST_CASE("arrays of indices give NumPy's answers") {
  const auto ends = table::from({{0}, {-1}});
  const auto columns = line::from({2, 0, -3});
  CHECK_ROUTINE("rows", x(table::from({{0, -1}, {2, 0}})));
  CHECK_ROUTINE("pairs", lazy(x)(ends, columns));
  CHECK_ROUTINE("columns", x(slice(_, _, -1), columns));
  CHECK_ROUTINE("apart", cube(x)(line::from({1, 0, -1}), newaxis, slice(0, 3), ends));
  CHECK_ROUTINE("apart_from_integer", cube(x)(1, slice(0, 3), line::from({1, 0, -1, 0})));
  CHECK(message_of<shape_error>([&] { static_cast<void>(matrix(3, 3)(columns, line(2))); }) ==
        "index: shapes (3,) and (2,) do not broadcast");
}

TEST_CASE("take clips and wraps as NumPy does") {
  const auto wild = array<std::int8_t, 2>::from({{-1, 0, 2}, {3, 100, -128}});
  CHECK_ROUTINE("take_clip", take(x, wild, axis<1>, index_mode::clip));
  CHECK_ROUTINE("take_wrap", take(x, wild, axis<1>, index_mode::wrap));
}

TEST_CASE("scans give NumPy's answers") {
  check_routines({"cumulative_sum", "cumulative_prod", "cumulative_max", "cumulative_logsumexp"}, [](const matrix& x) {
    constexpr auto rows = axis<1>;
    return eval(cumulative_sum(x, rows), cumulative_prod(x, rows), cumulative_max(x, rows),
                cumulative_logsumexp(x + 4, rows));
  });
  CHECK_ROUTINE("cumulative_min", cumulative_min(x, axis<0>, reversed));
}

struct second_order_filter {
  using state = cuda::std::tuple<double, double>;

  INGOT_FN state operator()(state last, double x) const {
    return {x + 0.5 * cuda::std::get<0>(last) + 0.25 * cuda::std::get<1>(last), cuda::std::get<0>(last)};
  }
};

TEST_CASE("recurrences and segments give SciPy's answers") {
  check_routines({"linear_recurrence", "recurrence"}, [](const matrix& x) {
    const matrix positive = abs(whole_numbers(x));
    const auto twice = recurrence(second_order_filter{}, second_order_filter::state{}, positive, axis<1>);
    return eval(linear_recurrence(0.5F, positive, axis<1>), cast<float>(get<0>(twice)));
  });
  CHECK_ROUTINE("solve_tridiagonal", cast<float>(solve_tridiagonal(2, 8, 1, whole_numbers(x) / 256.0 + 2, axis<1>)));
  const auto offsets = array<int, 1>::from({0, 2, 2, 3});
  CHECK_ROUTINE("segment_sums", sum(x, segments(minimum(offsets, x.extent(0)))));
}

}  // namespace
}  // namespace test
