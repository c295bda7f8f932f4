#include "communicator.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/ops/create.hpp>

#include "host.hpp"

namespace reel::mpi {
namespace {

using detail::fail;
using detail::join;
using namespace std::chrono_literals;

constexpr const char* leaving = "the end of its work";

bool allows_a_thread(MPI_Comm communicator) {
  int level = MPI_THREAD_SINGLE;
  if (communicator != MPI_COMM_NULL) check(MPI_Query_thread(&level), "MPI_Query_thread");
  return level >= MPI_THREAD_SERIALIZED;
}

/// FNV-1a, less two bits so that it can be negated.
std::int64_t hash(std::string_view text) {
  std::uint64_t value = 0xCBF29CE484222325;
  for (const char c : text) value = (value ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return static_cast<std::int64_t>(value >> 2U);
}

std::string describe(const std::string& what, const Tensor& x) {
  return join({what, " of ", x.dtype(), " ", x.shape()});
}

Backend& host_of(const Tensor& x) {
  return storage::backend(x).info().host_memory ? storage::backend(x) : cpu().backend();
}

/// `x`, dense and in host memory.
Tensor readable(const Tensor& x) {
  return &host_of(x) == &storage::backend(x) ? storage::dense(x) : storage::transfer(x, host_of(x));
}

/// Calls `f(offset, bytes)` on pieces of `x` whose sizes fit MPI's int.
template <class F>
void in_pieces(const Tensor& x, const F& f) {
  constexpr std::int64_t most = std::int64_t{1} << 28U;
  for (std::int64_t done = 0; done < detail::byte_size(x); done += most)
    f(done, static_cast<int>(std::min(most, detail::byte_size(x) - done)));
}

MPI_Datatype datatype_of(DType dtype) {
  if (dtype == DType::float32) return MPI_FLOAT;
  if (dtype == DType::float64) return MPI_DOUBLE;
  if (dtype == DType::int32) return MPI_INT32_T;
  if (dtype == DType::int64) return MPI_INT64_T;
  fail("all_reduce", "x is ", dtype, "; expected float32, float64, int32 or int64");
}

}  // namespace

Communicator::Communicator(MPI_Comm parent, std::shared_ptr<Runtime> runtime)
    : runtime_(std::move(runtime)),
      cores_(detail::platform::usable_cores()),
      worker_(allows_a_thread(parent)) {
  if (parent == MPI_COMM_NULL) return;
  check(MPI_Comm_dup(parent, &communicator_), "MPI_Comm_dup");
  check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check(MPI_Comm_rank(communicator_, &rank_), "MPI_Comm_rank");
  check(MPI_Comm_size(communicator_, &size_), "MPI_Comm_size");
  look_at_host();
}

void Communicator::look_at_host() {
  MPI_Comm host = MPI_COMM_NULL;
  check(MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host),
        "MPI_Comm_split_type");
  check(MPI_Comm_rank(host, &local_rank_), "MPI_Comm_rank");
  check(MPI_Comm_size(host, &local_size_), "MPI_Comm_size");
  const std::vector<int> mine = detail::platform::allowed_cores();
  std::vector<int> users(mine.size());
  check(MPI_Allreduce(mine.data(), users.data(), static_cast<int>(mine.size()), MPI_INT, MPI_SUM, host),
        "MPI_Allreduce");
  check(MPI_Comm_free(&host), "MPI_Comm_free");
  cores_ = share_of_cores(mine, users, cores_, local_size_);
}

Communicator::~Communicator() {
  if (communicator_ == MPI_COMM_NULL || !is_running()) return;
  // Waiting for the others now would keep the program from reporting the exception before they end the job.
  if (std::uncaught_exceptions() > exceptions_at_start_ && runtime_.use_count() == 1) {
    runtime_->abandon();
    return;
  }
  try {
    meet(leaving);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The ranks that are still at work throw it too, and report it.
  }
  MPI_Comm_free(&communicator_);
}

// MPI's own waiting spins, which would take the core from the backward pass or from another rank.
template <class Start>
void Communicator::complete(const char* call, bool all_here, const Start& start) {
  using Clock = std::chrono::steady_clock;
  MPI_Request request = MPI_REQUEST_NULL;
  int status = start(&request);
  for (Clock::time_point since = Clock::now(); status == MPI_SUCCESS;) {
    int done = 0;
    for (int i = 0; i < 8 && done == 0 && status == MPI_SUCCESS; ++i)
      status = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) break;
    const Clock::duration waited = Clock::now() - since;
    if (worker_.nap(200us)) {
      since = Clock::now();
    } else if (waited < 2ms) {
      detail::platform::yield();
    } else {
      // Data that is on its way needs frequent calls; a rank that is late does not.
      std::this_thread::sleep_for(all_here ? 10us : std::min<Clock::duration>(waited / 64, 2ms));
    }
  }
  if (status != MPI_SUCCESS) {
    closed_ = join({call, " has failed"});
    if (runtime_ != nullptr) runtime_->abandon();
  }
  check(status, call);
}

void Communicator::meet(const std::string& what) {
  if (size_ == 1) return;
  worker_.drain();
  if (closed_) fail<CommunicationError>(what, "the group is closed: ", *closed_);
  if (!is_running()) fail<CommunicationError>(what, "MPI has been finalized");
  std::array<std::int64_t, 2> extremes{hash(what), -hash(what)};
  complete("MPI_Iallreduce", false, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_INT64_T, MPI_MAX, communicator_, request);
  });
  if (extremes[0] != -extremes[1]) refuse_meeting(what);
}

void Communicator::refuse_meeting(const std::string& what) {
  using Text = std::array<char, 200>;
  std::vector<Text> texts(static_cast<std::size_t>(size_));
  what.copy(texts[static_cast<std::size_t>(rank_)].data(), sizeof(Text) - 1);
  complete("MPI_Iallgather", true, [&](MPI_Request* request) {
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_CHAR, texts.data(), sizeof(Text), MPI_CHAR, communicator_,
                          request);
  });
  const auto gone =
      std::ranges::find_if(texts, [](const Text& text) { return std::string_view(text.data()) == leaving; });
  if (gone != texts.end()) {
    closed_ = join({"rank ", gone - texts.begin(), " has left it"});
    fail<CommunicationError>(what, "the group is closed: ", *closed_);
  }
  const auto other = std::ranges::find_if(texts.begin(), texts.end() - 1,
                                          [&](const Text& text) { return text != texts[0]; });
  fail<CommunicationError>("ProcessGroup", "the ranks are out of step: rank 0 is at ", texts[0].data(),
                           ", but rank ", other - texts.begin(), " is at ", other->data());
}

Tensor Communicator::broadcast(const std::string& what, const Tensor& x, int root) {
  Tensor result = rank_ == root ? storage::transfer(x, host_of(x))
                                : storage::allocate(host_of(x), {x.shape(), x.dtype()});
  if (size_ == 1) return result;
  meet(join({describe(what, x), " from rank ", root}));
  in_pieces(x, [&](std::int64_t offset, int bytes) {
    complete("MPI_Ibcast", true, [&](MPI_Request* request) {
      return MPI_Ibcast(storage::address(result) + offset, bytes, MPI_BYTE, root, communicator_, request);
    });
  });
  return result;
}

// Not in place, for which Open MPI has only a tree, whose time grows with the number of ranks.
Tensor Communicator::all_reduce(const std::string& what, const Tensor& x, MPI_Op operation) {
  MPI_Datatype type = datatype_of(x.dtype());
  if (size_ == 1) return storage::transfer(x, host_of(x));
  const Tensor mine = readable(x);
  Tensor result = storage::allocate(host_of(x), {x.shape(), x.dtype()});
  meet(describe(what, x));
  in_pieces(x, [&](std::int64_t offset, int bytes) {
    complete("MPI_Iallreduce", true, [&](MPI_Request* request) {
      return MPI_Iallreduce(storage::address(mine) + offset, storage::address(result) + offset,
                            bytes / static_cast<int>(size_of(x.dtype())), type, operation, communicator_,
                            request);
    });
  });
  return result;
}

Tensor Communicator::all_gather(const std::string& what, const Tensor& x) {
  if (x.rank() == max_rank || detail::byte_size(x) > std::numeric_limits<int>::max())
    fail(what, "x is ", x.dtype(), " ", x.shape(), "; expected less than 2 GiB, and room for another axis");
  Shape shape{size_};
  for (const std::int64_t size : x.shape()) shape.push_back(size);
  Tensor all = storage::allocate(host_of(x), {shape, x.dtype()}, what);
  const auto bytes = static_cast<int>(detail::byte_size(x));
  std::copy_n(storage::address(readable(x)), bytes, storage::address(all) + detail::byte_size(x) * rank_);
  meet(describe(what, x));
  if (size_ == 1 || bytes == 0) return all;
  complete("MPI_Iallgather", true, [&](MPI_Request* request) {
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, storage::address(all), bytes, MPI_BYTE, communicator_,
                          request);
  });
  return all;
}

Tensor Communicator::sum(const Tensor& x) {
  return all_reduce("the training loop's sum", x, MPI_SUM).to(x.device());
}

NamedTensors Communicator::share(const NamedTensors& tensors) {
  const auto from_first = [&](const Tensor& mine, const TensorSpec& spec) {
    return broadcast("sharing a state",
                     rank_ == 0 ? mine.to(cpu()) : storage::allocate(cpu().backend(), spec), 0);
  };
  // For each tensor: its dtype, its rank, its sizes, the length of its name, and the name.
  std::vector<std::int64_t> list;
  for (const auto& [name, value] : tensors) {
    list.insert(list.end(), {static_cast<std::int64_t>(value.dtype()), value.rank()});
    list.insert(list.end(), value.shape().begin(), value.shape().end());
    list.push_back(std::ssize(name));
    list.insert(list.end(), name.begin(), name.end());
  }
  const TensorOptions on_host{DType::int64, cpu()};
  const auto length = from_first(tensor(std::ssize(list), on_host), {{}, DType::int64}).item<std::int64_t>();
  list = from_first(tensor(list, on_host), {{length}, DType::int64}).to_vector<std::int64_t>();

  NamedTensors shared;
  for (auto next = list.begin(); next != list.end();) {
    TensorSpec spec{{}, static_cast<DType>(*next++)};
    for (std::int64_t axes = *next++; axes > 0; --axes) spec.shape.push_back(*next++);
    std::string name;
    for (std::int64_t letters = *next++; letters > 0; --letters) name += static_cast<char>(*next++);
    shared[name] = from_first(rank_ == 0 ? tensors.at(name) : Tensor(), spec);
  }
  return shared;
}

}  // namespace reel::mpi
