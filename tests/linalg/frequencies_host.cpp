#include <ingot/fft.hpp>

#include "support/arrays.hpp"

namespace test {
namespace {

TEST_CASE("fftfreq and rfftfreq give NumPy's frequencies") {
  CHECK_CLOSE(values(fftfreq(4)), {0, 0.25, -0.5, -0.25}, 0);
  CHECK_CLOSE(values(fftfreq(5, 0.1)), {0, 2, 4, -4, -2}, 1e-15);
  CHECK_CLOSE(values(fftfreq(1)), {0}, 0);
  CHECK(values(rfftfreq<float>(4, 0.5)) == floats{0, 0.5, 1});
  CHECK_CLOSE(values(rfftfreq(5)), {0, 0.2, 0.4}, 1e-15);
  CHECK(message_of<value_error>([] { values(fftfreq(0)); }) == "fftfreq: the length is 0, but must be at least 1");
  CHECK(message_of<value_error>([] { values(rfftfreq(4, 0)); }) == "rfftfreq: the spacing cannot be 0");
}

TEST_CASE("fftshift centres frequency 0, and ifftshift undoes it") {
  const auto a = counting<int>(2, 3);
  CHECK(values(fftshift(a)) == ints{5, 3, 4, 2, 0, 1});
  CHECK(values(fftshift(a, axis<-1>)) == ints{2, 0, 1, 5, 3, 4});
  CHECK(values(ifftshift(a, axis<1>)) == ints{1, 2, 0, 4, 5, 3});
  CHECK(values(ifftshift(fftshift(a))) == values(a));
  CHECK(values(fftshift(a(_, slice(0, 0)))).empty());
  CHECK(values(fftshift(a(1, 1))) == ints{4});
  CHECK_CLOSE(values(fftshift(fftfreq(5, 0.1))), {-4, -2, 0, 2, 4}, 1e-15);
}

}  // namespace
}  // namespace test
