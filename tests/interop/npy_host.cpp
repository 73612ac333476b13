// Reading what other programs write, refusing what is damaged, and never losing the old file.
#include <sys/wait.h>
#include <algorithm>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <csignal>
#include <ingot/npy.hpp>
#include <numeric>

#include "file_size_limit.hpp"
#include "fuzz/npy_header_checks.hpp"
#include "scratch.hpp"
#include "support/arrays.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

const fs::path saved_files = fs::path(__FILE__).parent_path() / "data";

std::string npy_bytes(const std::string& dictionary, const std::string& elements = "", char version = 1) {
  std::string out = "\x93NUMPY"s + version + '\0';
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) out += static_cast<char>(dictionary.size() >> (8 * i));
  return out + dictionary + elements;
}

std::string dictionary(const std::string& type, const std::string& extents, const std::string& fortran = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + extents + ", }\n";
}

template <class T>
std::string bytes_of(const std::vector<T>& all) {
  return {reinterpret_cast<const char*>(all.data()), all.size() * sizeof(T)};
}

template <class T, int N>
host_array<T, N> load_bytes(const std::string& bytes) {
  const scratch_directory directory;
  write_file(directory / "a.npy", bytes);
  return load_npy<T, N>(directory / "a.npy");
}

std::string refusal(const std::string& bytes) {
  return message_of<io_error>([&] { load_bytes<float, 1>(bytes); });
}

template <class T>
void check_round_trip(const std::string& type) {
  const scratch_directory directory;
  host_array<T, 1> saved(5);
  for (int i = 0; i < 5; ++i) saved.at(i) = detail::convert<T>(i);
  save_npy(directory / "a.npy", saved);
  CHECK_THAT(read_file(directory / "a.npy"), ContainsSubstring("'descr': '" + type + "'"));
  const auto loaded = load_npy<T, 1>(directory / "a.npy");
  REQUIRE(loaded.size() == 5);
  CHECK(std::memcmp(loaded.data(), saved.data(), 5 * sizeof(T)) == 0);  // NOLINT(bugprone-suspicious-memory-comparison)
}

TEST_CASE("each element type is saved under NumPy's code and loads again") {
  check_round_trip<bool>("|b1");
  check_round_trip<std::int8_t>("|i1");
  check_round_trip<std::uint16_t>("<u2");
  check_round_trip<std::int64_t>("<i8");
  check_round_trip<half>("<f2");
  check_round_trip<bfloat16>("<V2");
  check_round_trip<double>("<f8");
}

TEST_CASE("a file that release 0.1.0 saved still loads, and is still what is saved") {
  const auto loaded = load_npy<float, 2>(saved_files / "saved_by_0.1.0.npy");
  CHECK(loaded.shape() == shape{2, 3});
  CHECK(values(loaded) == floats{1.5, -2, 0, 4, 1e30F, -0.125});
  const scratch_directory directory;
  save_npy(directory / "a.npy", loaded);
  CHECK(read_file(directory / "a.npy") == read_file(saved_files / "saved_by_0.1.0.npy"));
}

TEST_CASE("Fortran order loads as row-major, also when it is larger than the buffer") {
  const auto small =
      load_bytes<float, 2>(npy_bytes(dictionary("'<f4'", "(2, 3)", "True"), bytes_of(floats{0, 3, 1, 4, 2, 5})));
  CHECK(values(small) == floats{0, 1, 2, 3, 4, 5});

  const scratch_directory directory;
  const auto wide = counting<float>(1500, 1501);
  save_npy(directory / "a.npy", transpose(wide));
  const auto large = load_npy<float, 2>(directory / "a.npy");
  REQUIRE(large.shape() == shape{1501, 1500});
  const float* loaded = large.data();
  int wrong = 0;
  for (int i = 0; i < 1501 * 1500; ++i) wrong += static_cast<int>(loaded[i]) != i % 1500 * 1501 + i / 1500;
  CHECK(wrong == 0);
}

TEST_CASE("pieces cover a view once, in row-major order, whatever their size") {
  const auto a = counting<int>(3, 4, 5);
  ints expected = values(a);
  std::reverse(expected.begin(), expected.end());
  const auto reversed = a(slice(_, _, -1), slice(_, _, -1), slice(_, _, -1));
  for (index_t most = 1; most <= 61; ++most) {
    ints seen;
    detail::for_each_piece(detail::internals::ref(reversed), most, [&](const detail::strided<int, 3>& piece) {
      REQUIRE(piece.extents.elements() <= most);
      for (index_t i = 0; i < piece.extents.elements(); ++i) seen.push_back(piece.data[-i]);
    });
    CHECK(seen == expected);
  }
}

TEST_CASE("big-endian values and bools that are not 0 or 1 load as NumPy reads them") {
  CHECK(values(load_bytes<float, 1>(npy_bytes(dictionary("'>f4'", "(2,)"), "\x3f\xc0\0\0\xc0\0\0\0"s))) ==
        floats{1.5, -2});
  CHECK(values(load_bytes<bool, 1>(npy_bytes(dictionary("'|b1'", "(3,)"), "\0\2\xff"s))) ==
        std::vector{false, true, true});
}

TEST_CASE("later format versions, long headers and other spellings load") {
  const std::string elements = bytes_of(floats{1, 2});
  std::string longest = dictionary("'<f4'", "(2,)");
  longest.resize(1 << 20, ' ');
  for (const std::string& bytes : {
           npy_bytes(dictionary("'<f4'", "(2,)"), elements, 2),
           npy_bytes(dictionary("'<f4'", "(2,)"), elements, 3),
           npy_bytes(longest, elements, 2),
           npy_bytes(dictionary("'<f4'", "(2L,)"), elements + "a second array"),
           npy_bytes(R"({"shape":( 2 , ),"fortran_order":True,"descr":"=f4"})", elements),
       }) {
    CHECK(values(load_bytes<float, 1>(bytes)) == floats{1, 2});
  }
  CHECK_THAT(refusal(npy_bytes(longest + ' ', elements, 2)), ContainsSubstring("1048577 bytes; the limit is 1 MiB"));
}

TEST_CASE("rank 0 and empty shapes load") {
  CHECK(load_bytes<float, 0>(npy_bytes(dictionary("'<f4'", "()"), bytes_of(floats{7}))).item() == 7);
  CHECK(load_bytes<float, 2>(npy_bytes(dictionary("'<f4'", "(0, 3)", "True"))).shape() == shape{0, 3});
}

TEST_CASE("elements are converted as an assignment would, and an integer that does not fit is refused") {
  const auto file = [](const char* type, const auto& all) {
    return npy_bytes(dictionary(type, detail::text("(", all.size(), ",)")), bytes_of(all));
  };
  CHECK(values(load_bytes<float, 1>(file("'<f8'", doubles{0.1, 1e300}))) == floats{0.1F, HUGE_VALF});
  CHECK(values(load_bytes<float, 1>(file("'>i4'", ints{1 << 24, -1}))) == floats{1, -1});
  CHECK(values(load_bytes<float, 1>(file("'|b1'", std::vector<std::uint8_t>{0, 7}))) == floats{0, 1});
  longs many(5000);
  std::iota(many.begin(), many.end(), 0);
  CHECK((values(load_bytes<float, 1>(file("'<i8'", many))) == values(counting<float>(5000))));

  const auto as_int8 = [](const std::string& bytes) { return values(load_bytes<std::int8_t, 1>(bytes)); };
  CHECK(as_int8(file("'<i8'", longs{-128, 127})) == std::vector<std::int8_t>{-128, 127});
  CHECK_THAT(message_of<io_error>([&] { as_int8(file("'<i8'", longs{0, -129})); }),
             ContainsSubstring("holds the value -129, which does not fit int8; load it as int64"));
  CHECK_THROWS_AS(as_int8(file("'<u8'", longs{-1})), io_error);
  CHECK_THAT(message_of<io_error>([&] { as_int8(file("'<f8'", doubles{1})); }),
             ContainsSubstring("holds float64, which an assignment would not convert to int8"));
}

TEST_CASE("npy_info gives a file's type and shape") {
  const scratch_directory directory;
  write_file(directory / "a.npy", npy_bytes(dictionary("'>f8'", "(2, 3)", "True"), std::string(48, '\0')));
  const auto [dtype, extents] = npy_info(directory / "a.npy");
  CHECK(dtype == "float64");
  CHECK(extents == longs{2, 3});
  CHECK_THROWS_AS(npy_info(directory / "missing.npy"), io_error);
}

TEST_CASE("a higher kind or another rank is refused with what the file holds") {
  const std::string elements(48, '\0');
  CHECK_THAT(refusal(npy_bytes(dictionary("'<c8'", "(6,)"), elements)), ContainsSubstring("a.npy holds complex64"));
  CHECK_THAT(refusal(npy_bytes(dictionary("'<f4'", "(2, 3)"), elements)),
             ContainsSubstring("holds float32 of rank 2 and shape (2, 3), not an array of rank 1"));
  CHECK_THAT(refusal(npy_bytes(dictionary("'<U3'", "(1,)"), elements)), ContainsSubstring("holds dtype '<U3'"));
  CHECK_THAT(refusal(npy_bytes(dictionary("[('x', '<f4')]", "(1,)"), elements)), ContainsSubstring("structured"));
  CHECK_THAT(refusal(npy_bytes(dictionary("'|O'", "(1,)"), elements)), ContainsSubstring("pickled Python objects"));
}

TEST_CASE("files of other kinds are named") {
  CHECK_THAT(refusal(""), ContainsSubstring("is empty"));
  CHECK_THAT(refusal("PK\3\4 and so on"), ContainsSubstring("an .npz archive"));
  CHECK_THAT(refusal("\x80\4\x95 and so on"), ContainsSubstring("a Python pickle"));
  CHECK_THAT(refusal("1,2,3\n4,5,6\n"), ContainsSubstring("not a .npy file"));
  CHECK_THAT(refusal(npy_bytes(dictionary("'<f4'", "(0,)"), "", 4)), ContainsSubstring("format version 4.0"));

  const scratch_directory directory;
  CHECK_THAT(message_of<io_error>([&] { return load_npy<float, 1>(directory / "missing.npy"); }),
             ContainsSubstring("missing.npy cannot be opened: No such file"));
  CHECK_THAT(message_of<io_error>([&] { return load_npy<float, 1>(directory / "."); }),
             ContainsSubstring("not a regular file"));
}

TEST_CASE("a file that is cut short anywhere, or promises more than it holds, is refused") {
  const std::string whole = npy_bytes(dictionary("'<f4'", "(2,)"), bytes_of(floats{1, 2}));
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_THAT(refusal(whole.substr(0, size)), ContainsSubstring("is cut short"));
  CHECK_THAT(refusal(npy_bytes(dictionary("'<f4'", "(1000000000000000,)"), "1234")),
             ContainsSubstring("needs 4000000000000000 bytes, but 4 follow"));
  for (const char* huge : {"(4294967296, 4294967296)", "(0, 576460752303423489)", "(4611686018427387904,)"})
    CHECK_THAT(refusal(npy_bytes(dictionary("'<f4'", huge))), ContainsSubstring("past the limit"));
}

TEST_CASE("a damaged dictionary is refused") {
  std::string many_axes = "(";
  for (int a = 0; a < 65; ++a) many_axes += "1,";
  for (const std::string& damaged : {
           ""s,
           "{'descr"s,
           "{'descr': '<f4', 'shape': (0,)}"s,
           "{'descr': '<f4' 'fortran_order': False, 'shape': (0,)}"s,
           dictionary("'<f4'", "(0,), 'other': 1"),
           dictionary("'<f4'", "(0,)") + "more",
           dictionary("'<f4'", "(0,)", "0"),
           dictionary("'<f4'", "(-1,)"),
           dictionary("'<f4'", "(1.5,)"),
           dictionary("'<f4'", "(99999999999999999999,)"),
           dictionary("'<f4'", many_axes + ")"),
       }) {
    CAPTURE(damaged);
    CHECK_THAT(refusal(npy_bytes(damaged)), ContainsSubstring("has a damaged header"));
  }
}

TEST_CASE("each input that the fuzzer kept is refused or read soundly") {
  int count = 0;
  for (const fs::directory_entry& input : fs::directory_iterator(saved_files / "../fuzz/corpus")) {
    CAPTURE(input.path());
    CHECK_NOTHROW(check_npy_bytes(read_file(input)));
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("a save that fails leaves the old file whole and nothing else behind") {
  const scratch_directory directory;
  write_file(directory / "a.npy", "the old file");
  for (const int count : {100, 100'000}) {  // One fails at the flush, and one at a write.
    const auto a = counting<float>(count);
    const std::string message = message_of<io_error>([&] {
      const file_size_limit limit(200);
      save_npy(directory / "a.npy", a);
    });
    CHECK_THAT(message, ContainsSubstring("a.npy cannot be written: File too large"));
    CHECK(read_file(directory / "a.npy") == "the old file");
    CHECK(directory.entries() == 1);
  }
}

TEST_CASE("a save that a signal ends leaves the old file whole and nothing else behind") {
  const scratch_directory directory;
  const int unnamed = open((directory / ".").c_str(), O_TMPFILE | O_WRONLY, 0600);
  if (unnamed < 0) SKIP("this file system has no unnamed files");
  close(unnamed);
  write_file(directory / "a.npy", "the old file");
  const auto a = counting<float>(100'000);
  const pid_t saver = fork();
  if (saver == 0) {
    const file_size_limit limit(200'000);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });  // Half way through the elements.
    save_npy(directory / "a.npy", a);
    std::_Exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(saver, &status, 0) == saver);
  CHECK(WTERMSIG(status) == SIGKILL);
  CHECK(read_file(directory / "a.npy") == "the old file");
  CHECK(directory.entries() == 1);
}

TEST_CASE("a save refuses a missing directory and anything but a regular file") {
  const scratch_directory directory;
  const auto a = counting<float>(3);
  CHECK_THAT(message_of<io_error>([&] { save_npy(directory / "missing/a.npy", a); }),
             ContainsSubstring("cannot be created: No such file"));
  REQUIRE(mkfifo((directory / "pipe").c_str(), 0600) == 0);
  CHECK_THAT(message_of<io_error>([&] { save_npy(directory / "pipe", a); }), ContainsSubstring("not a regular file"));
  CHECK(fs::is_fifo(directory / "pipe"));
}

TEST_CASE("a save goes through a symbolic link and keeps the permissions") {
  const scratch_directory directory;
  const auto private_file = fs::perms::owner_read | fs::perms::owner_write;
  write_file(directory / "a.npy", "the old file");
  fs::permissions(directory / "a.npy", private_file);
  fs::create_symlink("a.npy", directory / "link.npy");
  save_npy(directory / "link.npy", counting<float>(3));
  CHECK(fs::is_symlink(directory / "link.npy"));
  CHECK(values(load_npy<float, 1>(directory / "a.npy")) == floats{0, 1, 2});
  CHECK(fs::status(directory / "a.npy").permissions() == private_file);
}

}  // namespace
}  // namespace test
