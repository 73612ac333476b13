// What one GPU and one version of NCCL cannot show, against doubles of NCCL and of the CUDA runtime.
#include <ingot/nccl.hpp>

#include "fake_cuda/fake_cuda.hpp"
#include "support/arrays.hpp"

struct ncclComm {
  int rank = 0;
  int size = 2;
  ncclResult_t state = ncclSuccess;
  int polls_to_finish = 0;  // Above 0 for a non-blocking communicator.
  int polls_left = 0;
  int collectives = 0;
  ncclRedOp_t last_op = ncclSum;
};

namespace {

int loaded_version = NCCL_VERSION_CODE;
ncclComm_t in_group = nullptr;

ncclResult_t answer(int* to, int value) {
  *to = value;
  return ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* ncclGetErrorString(ncclResult_t status) { return status == ncclRemoteError ? "remote error" : "other"; }
ncclResult_t ncclGetVersion(int* version) { return answer(version, loaded_version); }
ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) { return answer(rank, comm->rank); }
ncclResult_t ncclCommCount(ncclComm_t comm, int* count) { return answer(count, comm->size); }
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) { return answer(device, comm->rank); }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() {
  in_group->polls_left = in_group->polls_to_finish;
  return in_group->polls_left > 0 ? ncclInProgress : ncclSuccess;
}
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (comm->polls_left > 0) --comm->polls_left;
  *state = comm->polls_left > 0 ? ncclInProgress : comm->state;
  return ncclSuccess;
}
ncclResult_t ncclAllReduce(const void*, void*, std::size_t, ncclDataType_t, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t) {
  in_group = comm;
  ++comm->collectives;
  comm->last_op = op;
  return ncclSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace test {
namespace {

using flags = device_array<bool, 1>;

/// Whether work on one device may address an array that the other held before the communicators were made.
bool ranks_reach_each_other(int version) {
  loaded_version = version;
  const flags first = flags::from({true});
  const flags second = host_array<bool, 1>::from({true}).to(1);
  ncclComm comms[] = {{.rank = 0}, {.rank = 1}};
  for (ncclComm& comm : comms) CHECK(nccl_communicator(&comm).device() == comm.rank);
  const auto reaches = [](int device, const flags& other) {
    const bool* from = other.data();
    current_stream(other.device()).synchronize();
    const device_guard there(device);
    flags own(1);
    const cudaError_t status = cudaMemcpyAsync(own.data(), from, 1, cudaMemcpyDefault, current_stream());
    current_stream().synchronize();
    return status == cudaSuccess;
  };
  const bool forwards = reaches(0, second);
  CHECK(reaches(1, first) == forwards);
  return forwards;
}

TEST_CASE("up to NCCL 2.22, the ranks of one process may address each other's arrays") {
  CHECK(!ranks_reach_each_other(NCCL_VERSION(2, 23, 4)));
  CHECK(ranks_reach_each_other(NCCL_VERSION(2, 22, 3)));
}

TEST_CASE("a process with one rank leaves the other GPUs alone") {
  loaded_version = NCCL_VERSION(2, 22, 3);
  ncclComm comm;
  const auto calls = fake::calls_of([&] { CHECK(nccl_communicator(&comm).size() == 2); });
  for (const fake::call& made : calls) CHECK(made.name != "cudaMemPoolSetAccess");
  CHECK(!fake::has_context(1));
}

TEST_CASE("an NCCL that is too old is refused") {
  loaded_version = NCCL_VERSION(2, 13, 4);
  ncclComm comm;
  CHECK(message_of<communication_error>([&] { nccl_communicator{&comm}; }).find("2.14") != std::string::npos);
}

TEST_CASE("a failure in NCCL's background surfaces at the next collective, which queues nothing") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  world.all_reduce(x, x);
  comm.state = ncclRemoteError;
  CHECK(message_of<communication_error>([&] { world.all_reduce(x, x); }).find("remote error") != std::string::npos);
  CHECK(comm.collectives == 1);
}

TEST_CASE("a collective on a non-blocking communicator returns once its work is queued") {
  ncclComm comm{.polls_to_finish = 3, .polls_left = 3};
  const nccl_communicator world(&comm);
  CHECK(comm.polls_left == 0);
  flags x = flags::from({true});
  world.all_reduce(x, x);
  CHECK(comm.polls_left == 0);
}

TEST_CASE("NCCL combines bools with no arithmetic that could wrap to false") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  world.all_reduce(x, x, reduce_op::prod);
  CHECK(comm.last_op == ncclMin);
  world.all_reduce(x, x, reduce_op::sum);
  CHECK(comm.last_op == ncclMax);
}

}  // namespace
}  // namespace test
