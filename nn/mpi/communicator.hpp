#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include <reel/detail/distribution.hpp>
#include <reel/mpi.hpp>

#include "runtime.hpp"
#include "worker.hpp"

namespace reel::mpi {

/// Collectives on tensors of any device, with new tensors in host memory as their results. Before each, the
/// ranks compare what they are about to do, and so does a rank that leaves: what would be a hang or garbage
/// in MPI is an error on all of them. `what` tells the call apart from others, and names it in that error.
class Communicator final : public detail::Peers {
 public:
  /// With `MPI_COMM_NULL` it is this process alone, and makes no MPI call.
  Communicator(MPI_Comm parent, std::shared_ptr<Runtime> runtime);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override;

  int rank() const noexcept override { return rank_; }
  int size() const noexcept override { return size_; }
  int local_rank() const noexcept { return local_rank_; }
  int local_size() const noexcept { return local_size_; }
  /// This rank's share of its host's cores.
  int cores() const noexcept { return cores_; }
  /// Collectives from other threads wait for its jobs.
  Worker& worker() noexcept { return worker_; }

  /// Returns when all ranks are at `what`.
  void meet(const std::string& what);
  Tensor broadcast(const std::string& what, const Tensor& x, int root);
  Tensor all_reduce(const std::string& what, const Tensor& x, MPI_Op operation);
  Tensor all_gather(const std::string& what, const Tensor& x);

  Tensor sum(const Tensor& x) override;
  NamedTensors share(const NamedTensors& tensors) override;

 private:
  void look_at_host();
  /// Starts a nonblocking call with `start(&request)`, and waits for it.
  template <class Start>
  void complete(const char* call, bool all_here, const Start& start);
  [[noreturn]] void refuse_meeting(const std::string& what);

  std::shared_ptr<Runtime> runtime_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  int cores_ = 1;
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::optional<std::string> closed_;  // Why no more calls can be made.
  Worker worker_;
};

}  // namespace reel::mpi
