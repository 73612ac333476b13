// Archives: what is saved loads again, what is damaged is refused, and the old file is never lost.
#include <catch2/matchers/catch_matchers_string.hpp>
#include <ingot/npz.hpp>

#include "file_size_limit.hpp"
#include "scratch.hpp"

namespace test {
namespace {

using Catch::Matchers::ContainsSubstring;
using names = std::vector<std::string>;

TEST_CASE("arrays, views and expressions come back from an archive, stored or compressed") {
  const scratch_directory directory;
  const auto a = counting<float>(2, 3);
  const auto large = counting<int>(2'200'000);  // Larger than the buffer.
  for (const auto* file : {"stored.npz", "compressed.npz"}) {
    const auto save = [&](const auto&... arrays) {
      *file == 's' ? save_npz(directory / file, arrays...) : save_npz_compressed(directory / file, arrays...);
    };
    save(std::pair("a", a), std::pair(std::string("a.npy"), transpose(a)), std::pair("é/ x", -a),
         std::pair("", a(slice(0, 0))), std::make_pair("large", std::cref(large)));
    CHECK(npz_names(directory / file) == names{"a", "a.npy", "é/ x", "", "large"});
    CHECK(values(load_npz<float, 2>(directory / file, "a")) == values(a));
    CHECK(values(load_npz<float, 2>(directory / file, "a.npy")) == floats{0, 3, 1, 4, 2, 5});
    CHECK(values(load_npz<float, 2>(directory / file, "é/ x.npy")) == floats{0, -1, -2, -3, -4, -5});
    CHECK(load_npz<float, 2>(directory / file, "").shape() == shape{0, 3});
    CHECK((values(load_npz<int, 1>(directory / file, "large")) == values(large)));
    CHECK_THAT(message_of<io_error>([&] { return load_npz<float, 2>(directory / file, "b"); }),
               ContainsSubstring("no array named 'b'; it has 'a', 'a.npy', "));
  }
  CHECK(file_size(directory / "compressed.npz") < file_size(directory / "stored.npz") / 2);
}

TEST_CASE("an archive that is cut or changed anywhere is refused, or still gives the right values") {
  const scratch_directory directory;
  const auto a = counting<float>(40);
  const auto path = directory / "a.npz";
  const auto load = [&](const std::string& bytes) {
    write_file(path, bytes);
    return values(load_npz<float, 1>(path, "a"));
  };
  for (const bool compressed : {false, true}) {
    compressed ? save_npz_compressed(path, std::pair("a", a)) : save_npz(path, std::pair("a", a));
    const std::string whole = read_file(path);
    std::size_t refused = 0;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      CAPTURE(compressed, i);
      CHECK_THROWS_AS(load(whole.substr(0, i)), io_error);
      std::string changed = whole;
      changed[i] ^= 0x41;
      floats loaded = values(a);
      refused += message_of<io_error>([&] { loaded = load(changed); }).empty() ? 0U : 1U;
      CHECK(loaded == values(a));
    }
    CHECK(refused > whole.size() / 2);
  }
}

TEST_CASE("a save of an archive that fails leaves the old file whole and nothing else behind") {
  const scratch_directory directory;
  const auto path = directory / "a.npz";
  write_file(path, "the old file");
  const auto a = counting<float>(100'000);
  const std::string message = message_of<io_error>([&] {
    const file_size_limit limit(200);
    save_npz(path, std::pair("a", a));
  });
  CHECK_THAT(message, ContainsSubstring("a.npz cannot be written: File too large"));
  CHECK_THROWS_AS(save_npz(path, std::pair("a", a), std::pair("a", a)), value_error);
  CHECK_THROWS_AS(save_npz(path, std::pair(std::string("a\0b", 3), a)), value_error);
  CHECK_THROWS_AS(save_npz(path, std::pair("\xff", a)), io_error);
  CHECK(read_file(path) == "the old file");
  CHECK(directory.entries() == 1);
}

}  // namespace
}  // namespace test
