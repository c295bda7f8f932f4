// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// All of reel-mpi, for two ranks.

#include <exception>

#include <reel/mpi.hpp>

#include "check.hpp"

namespace compat {
namespace {

namespace mpi = reel::mpi;

void collectives(const mpi::ProcessGroup& group) {
  using mpi::Operation;
  EXPECT(group.size() == 2 && group.local_size() == 2 && group.local_rank() == group.rank());
  const Tensor own = tensor(1.0 + group.rank(), {.device = group.open_device("cpu", {.threads = 1})});
  EXPECT(has(group.broadcast(own, 1), {2}) && has(group.all_gather(own), {1, 2}));
  EXPECT(has(group.all_reduce(own, Operation::sum), {3}) &&
         has(group.all_reduce(own, Operation::mean), {1.5}));
  EXPECT(has(group.all_reduce(own, Operation::min), {1}) && has(group.all_reduce(own, Operation::max), {2}));
  group.barrier();
  EXPECT_THROWS(mpi::CommunicationError, group.all_gather(reel::ones({group.rank() + 1})));
}

void distributed_step(const mpi::ProcessGroup& group) {
  nn::Linear model(1, 1, {.bias = false});
  model.weight.initialize(nn::init::constant(0));
  nn::Sgd sgd(model.parameters(), {.learning_rate = 1});
  nn::Batches batches(nn::Dataset(counting({4, 1})));
  group.distribute(model, sgd, mpi::DistributeOptions{.bucket_bytes = 1024});
  group.distribute(batches);
  for (const nn::Batch& batch : batches) sgd.minimize([&] { return mean(model(batch.x)); }, batches.weight());
  EXPECT(has(model.weight, {-1.5}));
}

}  // namespace
}  // namespace compat

int main() try {
  const reel::mpi::ProcessGroup world;
  compat::distributed_step(world);
  compat::collectives(reel::mpi::ProcessGroup(MPI_COMM_WORLD));
  return compat::failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
