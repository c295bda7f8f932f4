#include <array>
#include <list>
#include <utility>

#include "backend.hpp"

namespace reel::vk {
namespace {

/// Two timestamps in the stream, around the work.
class Timestamps final : public Stopwatch {
 public:
  Timestamps(VulkanBackend& backend, std::uint32_t valid_bits)
      : device_(backend.shared_from_this()),
        backend_(backend),
        stream_(backend.stream()),
        valid_bits_(valid_bits) {
    const Context& context = backend.context();
    auto info = make<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = 2;
    auto pool = std::make_shared<Owned<VkQueryPool>>(context.create(
        "vkCreateQueryPool", context.api.vkCreateQueryPool, info, context.api.vkDestroyQueryPool));
    pool_ = pool->get();
    owner_.push_back({std::move(pool)});
    backend.stream().timestamp(pool_, 0);
  }
  Timestamps(const Timestamps&) = delete;
  Timestamps& operator=(const Timestamps&) = delete;
  // If the kernel threw, the first timestamp is still to be written.
  ~Timestamps() override { stream_.retire(std::move(owner_)); }

  double stop() override {
    const Context& context = backend_.context();
    backend_.stream().timestamp(pool_, 1);
    backend_.stream().drain();
    std::array<std::uint64_t, 2> ticks{};
    check(context.api.vkGetQueryPoolResults(context.device.get(), pool_, 0, 2, sizeof(ticks), ticks.data(),
                                            sizeof(ticks[0]),
                                            VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "vkGetQueryPoolResults");
    const std::uint64_t elapsed = (ticks[1] - ticks[0]) & (~std::uint64_t{0} >> (64 - valid_bits_));
    return static_cast<double>(elapsed) * context.properties.limits.timestampPeriod * 1e-9;
  }

 private:
  Device device_;
  VulkanBackend& backend_;
  Stream& stream_;
  std::uint32_t valid_bits_;
  VkQueryPool pool_ = VK_NULL_HANDLE;
  std::list<Retired> owner_;
};

}  // namespace

std::unique_ptr<Stopwatch> VulkanBackend::start_stopwatch() {
  const Adapter& adapter = context_->adapter;
  const std::uint32_t valid_bits =
      queue_families(context_->instance.api(), adapter.handle)[adapter.queue_family].timestampValidBits;
  return valid_bits > 0 ? std::make_unique<Timestamps>(*this, valid_bits) : nullptr;
}

}  // namespace reel::vk
