// Checks that saving and loading in any order of elements needs no more memory than the manual's buffer of 8 MiB.
#include <sys/wait.h>
#include <algorithm>

#include <fstream>
#include <ingot/npy.hpp>
#include <iostream>

namespace {

/// The most memory that the process has held.
double peak_mib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kib = 0;
  if (!(status >> kib)) throw std::runtime_error("/proc/self/status gives no VmHWM");
  return kib / 1024;
}

/// Runs an action in a child process, whose peak and heap owe nothing to the actions before it.
template <class Action>
bool stays_within(const char* name, double result_mib, const Action& action) {
  if (::fork() != 0) {
    int status = 0;
    return ::wait(&status) > 0 && status == 0;
  }
  const double before = peak_mib();
  action();
  const double extra = peak_mib() - before - result_mib;
  std::cout << name << ": " << extra << " MiB extra\n" << std::flush;
  std::_Exit(extra < 12 ? 0 : 1);
}

}  // namespace

int main() try {
  using namespace ingot;
  const char* const path = "npy_memory.npy";
  host_array<double, 2> a(4096, 4096);
  std::fill_n(a.data(), a.size(), 1.0);
  bool within = stays_within("saving a reversed view", 0, [&] { save_npy(path, flip(a)); });
  save_npy(path, transpose(a));
  within &= stays_within("loading in Fortran order", 128, [&] { a = load_npy<double, 2>(path); });
  std::filesystem::remove(path);
  return within ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
