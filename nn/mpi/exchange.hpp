#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "communicator.hpp"

namespace reel::mpi {

/// Averages gradients in buckets of at least `bucket_bytes`, and with them those of `buffers` that have
/// changed.
std::shared_ptr<detail::GradientExchange> make_exchange(std::shared_ptr<Communicator> communicator,
                                                        std::vector<Variable> buffers,
                                                        std::int64_t bucket_bytes);

}  // namespace reel::mpi
