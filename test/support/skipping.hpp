#pragma once

namespace reel::test {

/// The exit status that `meson test` reports as a skipped test.
inline constexpr int skipped_status = 77;

/// Whether there is no Vulkan driver to test. Never with `REEL_TEST_VULKAN=require`, so that CI cannot pass
/// by skipping.
bool skips_vulkan();

}  // namespace reel::test
