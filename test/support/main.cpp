// The main of the Catch2 programs. Version 2 has no library, so its implementation is built here too.

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/internal/catch_test_case_registry_impl.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstddef>
#include <iostream>

#include "skipping.hpp"

namespace {

/// Makes `options` the session's, and counts the test cases that they select.
std::size_t select_tests(Catch::Session& session, const Catch::ConfigData& options) {
  session.useConfigData(options);
  const Catch::Config& config = session.config();
  return Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config).size();
}

}  // namespace

// Version 2 cannot skip a test case once it runs, so without a driver those tagged [vulkan] are left out
// here.
int main(int argc, char** argv) {
  Catch::Session session;
  if (const int status = session.applyCommandLine(argc, argv); status != 0) return status;
  const Catch::ConfigData asked = session.configData();
  Catch::ConfigData without_vulkan = asked;
  without_vulkan.testsOrTags.emplace_back("~[vulkan]");

  const std::size_t others = select_tests(session, without_vulkan);
  const std::size_t on_vulkan = select_tests(session, asked) - others;
  if (on_vulkan > 0 && reel::test::skips_vulkan()) {
    std::cout << "skipped " << on_vulkan << " test cases: there is no Vulkan driver\n";
    if (others == 0) return reel::test::skipped_status;
    session.useConfigData(without_vulkan);
  }
  return session.run();
}
