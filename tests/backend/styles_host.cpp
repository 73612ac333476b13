// The kernels that a statement leaves out: those that its operands' types rule out, and those of a quick build.
#include <random>

#include "support/planner.hpp"

namespace test {
namespace {

using detail::kernel_kind;
using block = detail::block_view<float, 2, host_space>;
using quick = planning_backend<detail::build::quick>;

/// A row-major matrix with no memory behind it.
host_view<float, 2> imaginary(int number, index_t rows, index_t columns) {
  return wrap_host(reinterpret_cast<float*>(index_t{number} << 44),
                   shape{rows, columns});  // NOLINT(performance-no-int-to-ptr)
}

template <class Backend = planning_backend<>, class Destination, class E>
kernel_kind kernel_for(Destination to, E e) {
  detail::dry_run dry;
  plan_for_gpu<Backend>(dry, outputs(to), e);
  return dry.plans.back().kernel;
}

template <class E, int Rank = E::rank>
bool has_kernel(const E&, kernel_kind wanted) {
  using statement = detail::statement_type<typename E::node_type::graph, -1, true, detail::store_step<Rank, 0, float>>;
  return detail::usual_kernels<statement, detail::build::full>::family.has(wanted);
}

}  // namespace

TEST_CASE("a statement on row-major operands has fewer kernels, and takes the one that it would with all of them") {
  const host_view<float, 2> any = imaginary(1, 8, 8);
  const block dense = any;
  CHECK((has_kernel(sum(any, axis<1>), detail::outer_vectorised) &&
         has_kernel(sum(any, axis<1>), detail::outer_windows)));
  CHECK((!has_kernel(sum(dense, axis<1>), detail::outer_vectorised) &&
         !has_kernel(sum(dense * dense, axis<1>), detail::outer_windows)));
  CHECK(!has_kernel(sum(any, axis<1>), detail::outer_tiled));
  CHECK(!has_kernel(softmax(dense, axis<0>), detail::inner_vectorised));
  CHECK(has_kernel(sum(dense * dense, axis<1>), detail::outer_tiled));  // Each could be broadcast along one axis.

  std::mt19937 random(25);
  const auto extent = [&] { return (2 + static_cast<index_t>(random() % (2U << random() % 12))) << random() % 5; };
  for (int trial = 0; trial < 1000; ++trial) {
    const index_t rows = extent(), columns = extent();
    CAPTURE(rows, columns);
    const host_view<float, 2> x = imaginary(1, rows, columns), y = imaginary(2, rows, columns);
    const block known = x;
    CHECK(kernel_for(y(_, 0), sum(known, axis<1>)) == kernel_for(y(_, 0), sum(x, axis<1>)));
    CHECK(kernel_for(y, softmax(known, axis<1>)) == kernel_for(y, softmax(x, axis<1>)));
    CHECK(kernel_for(y, softmax(known, axis<0>)) == kernel_for(y, softmax(x, axis<0>)));
    static_cast<void>(kernel_for<quick>(y, softmax(known, axis<1>)));  // The back end checks each plan.
  }
}

TEST_CASE("a quick build keeps the kernel of round shapes, and falls back on the general one") {
  const auto softmax_of = [](index_t columns) {
    return kernel_for<quick>(imaginary(2, 4096, columns), softmax(block(imaginary(1, 4096, columns)), axis<1>));
  };
  CHECK(softmax_of(4096) == detail::inner_vectorised_persistent);
  CHECK(softmax_of(1 << 20) == detail::inner_strided);
  CHECK(kernel_for<quick>(imaginary(2, 64, 64), block(imaginary(1, 64, 64)) + 1) == detail::map_vectorised);
}

TEST_CASE("a view of a whole block rebinds and writes as any view does") {
  auto a = counting<float>(2, 2), b = counting<float>(2, 4);
  block all = a;
  all = b(_, slice(_, _, 2));
  block(a(ellipsis)) = all;
  CHECK(values(a) == floats{0, 2, 4, 6});
  CHECK(values(sum(all, axis<1>)) == floats{2, 10});
}

}  // namespace test
