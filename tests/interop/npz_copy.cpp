// npz_copy FROM TO NAME: lists an archive, and saves one of its matrices as float32, for npz_test.py.
#include <cstdio>
#include <ingot/npz.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  for (const std::string& name : ingot::npz_names(argv[1])) std::puts(name.c_str());
  const auto matrix = ingot::load_npz<float, 2>(argv[1], argv[3]);
  const std::string to = argv[2];
  const std::pair as_loaded(argv[3], matrix(ingot::ellipsis));
  const std::pair transposed("transposed", transpose(matrix));
  ingot::save_npz(to + "/stored.npz", as_loaded, transposed);
  ingot::save_npz_compressed(to + "/compressed.npz", as_loaded, transposed);
  return 0;
} catch (const ingot::error& refusal) {
  std::puts(refusal.what());
  return 1;
}
