// The GPU's shortcuts must give the bits of IEEE arithmetic, here the host's, at every magnitude.
#include <bit>
#include <random>

#include "support/arrays.hpp"

namespace test {
namespace {

/// Groups of floats with one sign and exponent, so that whole vectors take the shortcut or fall just short of it.
floats hard_floats(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  floats out(count);
  std::uint32_t head = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = static_cast<std::uint32_t>(random());
    if (i % 4 == 0) head = bits & 0xFF800000U;
    const std::uint32_t tails[] = {bits & 0x7FFFFFU, bits & 0x7FFFFFU, bits & 3U, 0x7FFFFFU - (bits & 3U)};
    out[i] = std::bit_cast<float>(head | tails[random() % 4]);
  }
  return out;
}

bool same(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b);
}

TEST_CASE("float quotients and roots are correctly rounded") {
  constexpr std::size_t n = 1 << 22;
  const floats u = hard_floats(n, 1), v = hard_floats(n, 2);
  const auto a = to_device(u), b = to_device(v);
  const floats quotients = values(a / b), roots = values(sqrt(a));
  std::size_t wrong_quotients = 0, wrong_roots = 0;
  for (std::size_t i = 0; i < n; ++i) {
    wrong_quotients += same(quotients[i], u[i] / v[i]) ? 0 : 1;
    wrong_roots += same(roots[i], std::sqrt(u[i])) ? 0 : 1;
  }
  CHECK(wrong_quotients == 0);
  CHECK(wrong_roots == 0);
}

TEST_CASE("double quotients of zeros and infinities are those of IEEE 754") {
  using limits = std::numeric_limits<double>;
  doubles edges{0, limits::denorm_min(), limits::min(), 0x1p-51, 1, 3, limits::max(), limits::infinity(), NAN};
  for (std::size_t k = edges.size(); k-- > 0;) edges.push_back(-edges[k]);
  doubles u, v;
  for (const double numerator : edges) {
    u.insert(u.end(), edges.size(), numerator);
    v.insert(v.end(), edges.begin(), edges.end());
  }
  const doubles quotients = values(to_device(u) / to_device(v));
  for (std::size_t i = 0; i < u.size(); ++i) {
    const double truth = u[i] / v[i];
    INFO(u[i] << " / " << v[i] << " = " << quotients[i]);
    CHECK((std::isnan(truth) ? std::isnan(quotients[i])
                             : std::bit_cast<index_t>(quotients[i]) == std::bit_cast<index_t>(truth)));
  }
}

}  // namespace
}  // namespace test
