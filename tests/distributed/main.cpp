// Starts MPI for the cases. With --throw-on RANK, or -1 for all, an exception unwinds past a communicator instead.
#include <catch2/catch_session.hpp>
#include <cstdio>

// The cases are one unit, since most of the time to compile and lint each goes on the headers.
#include "collective.ipp"
#include "maps.ipp"
#include "steps.ipp"
#include "transforms.ipp"

namespace test {
namespace {

tested_world make_world() {
#ifdef __CUDACC__
  return nccl_world(MPI_COMM_WORLD);
#else
  return tested_world(MPI_COMM_WORLD);
#endif
}

void throw_on(int rank) {
  try {
    const tested_world own = make_world();
    const grid first(own, 8, 8);
    if (rank < 0 || rank == own.rank()) throw std::runtime_error("the user's own");
    const grid waits_for_all(own, 8, 8);
  } catch (const std::runtime_error& error) {
    std::printf("Caught: %s\n", error.what());
  }
}

const tested_world* shared_world = nullptr;

}  // namespace

const tested_world& world() { return *shared_world; }

}  // namespace test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int failures = 0;
  if (argc == 3 && std::string_view(argv[1]) == "--throw-on") {
    test::throw_on(std::stoi(argv[2]));
  } else {
    const test::tested_world own = test::make_world();
    test::shared_world = &own;
    Catch::Session session;
    session.configData().runOrder = Catch::TestRunOrder::Declared;
    failures = session.run(argc, argv);
  }
  MPI_Finalize();
  return failures == 0 ? 0 : 1;
}
