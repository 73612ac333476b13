// Bool memory from other programs, in which any byte but 0 is true.
#include <ingot/algorithm.hpp>
#include <ingot/npy.hpp>
#include <sstream>

#include "interop/scratch.hpp"
#include "support/arrays.hpp"

namespace test {
namespace {

using bytes = std::vector<std::uint8_t>;

/// Six bools, both as a view of the caller's memory and as an array that the caller has written.
struct foreign_bools {
  foreign_bools() { copy(as<std::uint8_t>(owned.data()), memory); }

  template <class T>
  static view<T, 1> as(void* data) {
    if constexpr (on_device) {
      return wrap_device(static_cast<T*>(data), shape{6});
    } else {
      return wrap_host(static_cast<T*>(data), shape{6});
    }
  }

  array<std::uint8_t, 1> memory = array<std::uint8_t, 1>::from({0, 255, 2, 1, 3, 0});
  view<bool, 1> wrapped = as<bool>(memory.data());
  array<bool, 1> owned = array<bool, 1>(6);
};

/// What a C++ program would find in a result that it took to the host.
template <class E>
bytes bytes_of(const E& e) {
  const auto on_host = to_host(e);
  const auto* first = reinterpret_cast<const std::uint8_t*>(on_host.data());
  return {first, first + on_host.size()};
}

TEST_CASE_METHOD(foreign_bools, "any true byte reaches the host as true") {
  const bytes expected{0, 1, 1, 1, 1, 0};
  CHECK(bytes_of(wrapped) == expected);
  CHECK(bytes_of(owned) == expected);
  CHECK(to_vector(wrapped) == std::vector<bool>{false, true, true, true, true, false});
  CHECK(int{wrapped(1).item()} + int{wrapped(2).item()} == 2);
  CHECK((std::ostringstream() << wrapped(slice(0, 4, 2))).str() == "[False  True]");

  const scratch_directory directory;
  save_npy(directory / "a.npy", wrapped);
  CHECK(read_file(directory / "a.npy").ends_with(std::string(expected.begin(), expected.end())));
  CHECK(to_vector(memory) == bytes{0, 255, 2, 1, 3, 0});
}

TEST_CASE_METHOD(foreign_bools, "any true byte counts once in scans and scatters") {
  CHECK(values(cumsum(owned)) == longs{0, 1, 2, 3, 4, 4});
  scatter_add(owned, array<int, 1>::from({1, 5}), true);
  CHECK(bytes_of(owned) == bytes{0, 1, 1, 1, 1, 1});
}

TEST_CASE_METHOD(foreign_bools, "true bytes are equal in sorts and selections") {
#ifndef __CUDACC__  // A second radix sort would cost compile time.
  CHECK(values(argsort(owned)) == longs{0, 5, 1, 2, 3, 4});
#endif
  CHECK(bytes_of(unique(owned)) == bytes{0, 1});
  CHECK(compress(owned, owned == true).size() == 4);
}

}  // namespace
}  // namespace test
