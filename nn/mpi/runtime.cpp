#include "runtime.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>
#include <reel/mpi.hpp>

namespace reel::mpi {

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  detail::fail<CommunicationError>(call, std::string_view(text.data(), static_cast<std::size_t>(length)));
}

bool is_running() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

// A lone process could initialize MPI too, but that takes a daemon and sockets, and fails where there is no
// ssh.
bool was_launched() {
  constexpr std::array names{"PMIX_RANK",  "PMI_RANK", "PMI_PORT", "PMI_FD", "OMPI_COMM_WORLD_RANK",
                             "PALS_RANKID"};
  return std::ranges::any_of(
      names, [](const char* name) { return detail::platform::environment(name).has_value(); });
}

std::shared_ptr<Runtime> Runtime::acquire() {
  static std::mutex mutex;
  static std::weak_ptr<Runtime> current;
  static bool started = false;
  const std::scoped_lock lock(mutex);
  if (std::shared_ptr<Runtime> runtime = current.lock()) return runtime;
  if (!started && is_running()) return nullptr;
  int initialized = 0;
  MPI_Initialized(&initialized);
  if (initialized != 0) {
    detail::fail<CommunicationError>(
        "ProcessGroup",
        "MPI has ended in this process, and cannot start again; keep one group for the whole run");
  }
  auto runtime = std::make_shared<Runtime>();
  current = runtime;
  started = true;
  return runtime;
}

Runtime::Runtime() {
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
}

Runtime::~Runtime() {
  if (!abandoned_ && is_running()) MPI_Finalize();
}

}  // namespace reel::mpi
