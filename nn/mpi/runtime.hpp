#pragma once

#include <memory>

namespace reel::mpi {

/// Throws a `CommunicationError` unless `status`, which the MPI function `call` gave, is success.
void check(int status, const char* call);

/// Whether MPI has been initialized, and not yet finalized.
bool is_running();
/// Whether a launcher such as `mpirun` or `srun` started this process.
bool was_launched();

/// Keeps MPI running, where Reel has started it.
class Runtime {
 public:
  /// Starts MPI if need be. Null if it is the host's.
  static std::shared_ptr<Runtime> acquire();

  Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Finalizes MPI, which waits for the other ranks.
  ~Runtime();

  /// It will not be finalized, so that the launcher ends the whole job when this process exits.
  void abandon() noexcept { abandoned_ = true; }

 private:
  bool abandoned_ = false;
};

}  // namespace reel::mpi
