#include <array>
#include <string>

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>
#include <reel/mpi.hpp>
#include <reel/ops/elementwise.hpp>

#include "communicator.hpp"
#include "host.hpp"

namespace reel::mpi {

using detail::fail;

namespace {

/// Without a plug-in that suits the MPI library, `srun` starts tasks that each take themselves for the world.
void check_not_split_by_slurm(int ranks) {
  const std::string tasks = detail::platform::environment("SLURM_STEP_NUM_TASKS").value_or("1");
  if (ranks > 1 || tasks == "1") return;
  fail<CommunicationError>("ProcessGroup", "this Slurm step has ", tasks,
                           " tasks, but MPI sees only this one, so each would train alone; give srun a "
                           "plug-in such as --mpi=pmix, or unset SLURM_STEP_NUM_TASKS if that is meant");
}

}  // namespace

ProcessGroup::ProcessGroup()
    : communicator_(is_running() || was_launched()
                        ? std::make_shared<Communicator>(MPI_COMM_WORLD, Runtime::acquire())
                        : std::make_shared<Communicator>(MPI_COMM_NULL, nullptr)) {
  check_not_split_by_slurm(size());
}

ProcessGroup::ProcessGroup(MPI_Comm communicator) {
  if (!is_running())
    fail("ProcessGroup", "a communicator was given, but MPI is not running; initialize it first");
  if (communicator == MPI_COMM_NULL) fail("ProcessGroup", "the communicator is MPI_COMM_NULL");
  communicator_ = std::make_shared<Communicator>(communicator, Runtime::acquire());
}

int ProcessGroup::rank() const noexcept { return communicator_->rank(); }

int ProcessGroup::size() const noexcept { return communicator_->size(); }

int ProcessGroup::local_rank() const noexcept { return communicator_->local_rank(); }

int ProcessGroup::local_size() const noexcept { return communicator_->local_size(); }

Device ProcessGroup::open_device(std::string_view name, const DeviceOptions& options) const {
  if (local_size() == 1) return reel::open_device(name, options);
  if (name == "best" || name == "vulkan") {
    if (const std::optional<int> gpu = gpu_for(local_rank(), vulkan_devices()))
      return reel::open_device(detail::join({"vulkan:", *gpu}), options);
  }
  DeviceOptions shared = options;
  if (shared.threads == 0 && !detail::platform::environment("REEL_THREADS"))
    shared.threads = communicator_->cores();
  return reel::open_device(name == "best" ? "cpu" : name, shared);
}

Tensor ProcessGroup::broadcast(const Tensor& x, int root) const {
  if (root < 0 || root >= size()) fail("broadcast", "root is ", root, "; expected 0 to ", size() - 1);
  return communicator_->broadcast("broadcast", x, root).to(x.device());
}

Tensor ProcessGroup::all_reduce(const Tensor& x, Operation operation) const {
  if (operation == Operation::mean && !dtypes::floats.contains(x.dtype()))
    fail("all_reduce", "x is ", x.dtype(), "; a mean needs ", dtypes::floats);
  const std::array<std::pair<const char*, MPI_Op>, 4> operations{{{"all_reduce (sum)", MPI_SUM},
                                                                  {"all_reduce (mean)", MPI_SUM},
                                                                  {"all_reduce (min)", MPI_MIN},
                                                                  {"all_reduce (max)", MPI_MAX}}};
  const auto& [what, combine] = operations.at(static_cast<std::size_t>(operation));
  Tensor result = communicator_->all_reduce(what, x, combine);
  if (operation == Operation::mean) result /= size();
  return result.to(x.device());
}

Tensor ProcessGroup::all_gather(const Tensor& x) const {
  return communicator_->all_gather("all_gather", x).to(x.device());
}

void ProcessGroup::barrier() const { communicator_->meet("barrier"); }

}  // namespace reel::mpi
