#include "tuning.hpp"

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

namespace reel::vk {

Tuning Tuning::from_environment() {
  const std::string name = detail::platform::environment("REEL_VK_TUNING").value_or("");
  if (name.empty()) return {};
  if (name == "cpu") return {.cooperative = false};
  if (name == "gpu") return {.cooperative = true};
  if (name != "baseline")
    detail::fail("vulkan", "REEL_VK_TUNING is '", name, "'; expected cpu, gpu or baseline");
  return {.cooperative = true,
          .extensions = false,
          .always_flush = true,
          .max_binding_bytes = std::int64_t{128} << 20U,
          .max_groups = 65535};
}

}  // namespace reel::vk
