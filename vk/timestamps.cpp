#include "timestamps.hpp"

#include <array>

namespace reel::vk {

Timestamps::Timestamps(const Context& context) : context_(context) {
  auto info = make<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
  info.queryType = VK_QUERY_TYPE_TIMESTAMP;
  info.queryCount = 2;
  pool_ = context.create("vkCreateQueryPool", context.api.vkCreateQueryPool, info,
                         context.api.vkDestroyQueryPool);
}

void Timestamps::record(VkCommandBuffer buffer, Query query) const {
  context_.api.vkCmdResetQueryPool(buffer, pool_.get(), query, 1);
  context_.api.vkCmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), query);
}

double Timestamps::seconds() const {
  std::array<std::uint64_t, 2> ticks{};
  check(context_.api.vkGetQueryPoolResults(context_.device.get(), pool_.get(), 0, 2, sizeof(ticks),
                                           ticks.data(), sizeof(ticks[0]), VK_QUERY_RESULT_64_BIT),
        "vkGetQueryPoolResults");
  const std::uint64_t elapsed =
      (ticks[end] - ticks[start]) & (~std::uint64_t{0} >> (64 - context_.timestamp_bits));
  return static_cast<double>(elapsed) * context_.properties.limits.timestampPeriod * 1e-9;
}

}  // namespace reel::vk
