#include "tuning.hpp"

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

#include "launch_sizes.hpp"

namespace reel::vk {

Tuning Tuning::from_environment() {
  Tuning tuning;
  for_each_word(detail::platform::environment("REEL_VK_TUNING").value_or(""), [&](std::string_view word) {
    if (word == "cpu" || word == "gpu") {
      tuning.cooperative = word == "gpu";
    } else if (word == "baseline") {
      tuning.cooperative = true;
      tuning.extensions = false;
      tuning.always_flush = true;
      tuning.max_binding_bytes = std::int64_t{128} << 20U;
      tuning.max_groups = 65535;
    } else if (word == "inexact") {
      tuning.gpu_arithmetic = true;
    } else if (word == "bounds") {
      tuning.checks_bounds = true;
    } else if (word.find('=') != std::string_view::npos) {
      tuning.sizes += detail::join({word, ","});
    } else {
      detail::fail("vulkan", "REEL_VK_TUNING has '", word,
                   "'; expected cpu, gpu, baseline, inexact, bounds or name=value");
    }
  });
  return tuning;
}

}  // namespace reel::vk
