#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include <reel/nn/batches.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/optimizer.hpp>
#include <reel/open_device.hpp>

/// Data-parallel training across processes and machines. Link reel-mpi.
namespace reel::mpi {

class Communicator;

/// The ranks are not making the same call, one of them has left, or MPI failed.
class REEL_THROWN CommunicationError : public Error {
 public:
  using Error::Error;
};

/// How `all_reduce` combines the ranks' elements.
enum class Operation : std::uint8_t {
  sum,   ///< Their sum.
  mean,  ///< Their mean.
  min,   ///< The least.
  max,   ///< The greatest.
};

/// How gradients travel.
struct DistributeOptions {
  /// A bucket of gradients is sent as soon as it has this many bytes.
  std::int64_t bucket_bytes = std::int64_t{1} << 20U;
};

/// The processes of a job, numbered from 0. A cheap handle, for one thread at a time.
///
/// Making one, and every call that says "all ranks", must happen on all ranks and in the same order. That is
/// checked: ranks that differ in the call, a shape or a dtype all get a `CommunicationError`. Results are on
/// the argument's device, and no gradient passes through them.
class REEL_API ProcessGroup {
 public:
  /// All the processes that `mpirun` started, or without it this one alone. Unless the host has initialized
  /// MPI, this does, and finalizes it when the last handle and all that was distributed are gone.
  ProcessGroup();
  /// The processes of the host's communicator, which it duplicates. The host finalizes MPI.
  explicit ProcessGroup(MPI_Comm communicator);

  /// This process's number.
  int rank() const noexcept;
  /// The number of processes.
  int size() const noexcept;
  /// This process's number among those on its host.
  int local_rank() const noexcept;
  /// The number of processes on its host.
  int local_size() const noexcept;

  /// `reel::open_device`, for ranks that share a host: "best" and "vulkan" deal out its GPUs in turn, and the
  /// CPU has this rank's share of the cores, unless the options or `REEL_THREADS` give a number.
  Device open_device(std::string_view name = "best", const DeviceOptions& options = {}) const;

  /// All ranks: the `x` of rank `root`. The others give any tensor of that shape and dtype.
  Tensor broadcast(const Tensor& x, int root = 0) const;
  /// All ranks: their `x` combined, element by element. It is float32, float64, int32 or int64.
  Tensor all_reduce(const Tensor& x, Operation operation = Operation::sum) const;
  /// All ranks: their `x`, stacked along a new first axis.
  Tensor all_gather(const Tensor& x) const;
  /// All ranks: returns when all have called it.
  void barrier() const;

  /// All ranks: checks that their models and optimizers are alike, and gives each the weights and the
  /// optimizer state of rank 0, and a default generator of its own. From then on a step averages the
  /// gradients, and the buffers that have changed, over the ranks.
  void distribute(nn::ModuleBase& model, nn::Optimizer& optimizer,
                  const DistributeOptions& options = {}) const;
  /// All ranks: from now on each gets its share of every batch, in the order that rank 0 would have had
  /// alone.
  void distribute(nn::Batches& batches) const;

 private:
  std::shared_ptr<Communicator> communicator_;
};

}  // namespace reel::mpi
