// A directory that lasts for one test, and whole files as strings.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "support/arrays.hpp"  // For the form of Catch2's checks that nvcc can compile.

namespace test {

class scratch_directory {
 public:
  scratch_directory() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;
  ~scratch_directory() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const char* name) const { return std::filesystem::path(path_) / name; }
  auto entries() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "ingot-XXXXXX";
};

inline std::string read_file(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  REQUIRE(in.is_open());
  return {std::istreambuf_iterator<char>(in), {}};
}

inline void write_file(const std::filesystem::path& path, const std::string& bytes) {
  REQUIRE((std::ofstream(path, std::ios::binary) << bytes << std::flush).good());
}

}  // namespace test
