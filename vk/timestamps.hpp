#pragma once

#include "context.hpp"

namespace reel::vk {

/// The queries for the start and the end of some work. The queue must have timestamps.
class Timestamps {
 public:
  enum Query : std::uint8_t { start, end };

  explicit Timestamps(const Context& context);

  /// Notes the time at which all earlier commands of the queue are done.
  void record(VkCommandBuffer buffer, Query query) const;
  /// The time between the two, once they have run.
  double seconds() const;

 private:
  const Context& context_;
  Owned<VkQueryPool> pool_;
};

}  // namespace reel::vk
