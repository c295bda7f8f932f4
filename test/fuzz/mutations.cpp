#include <algorithm>
#include <array>
#include <random>

#include "support/catch.hpp"
#include "targets.hpp"

namespace reel::test::fuzz {
namespace {

/// One of the changes that damage or malice makes. The generator's own numbers are the same everywhere.
void mutate(std::string& bytes, std::mt19937& random) {
  const auto tokens =
      std::to_array<std::string>({std::string(4, '\0'), std::string(8, '\xff'), "\xff\xff\xff\x7f", "-1", "0",
                                  "9223372036854775807", "1e999", "\"", ",", ";", "\n", "[", "null"});
  const std::size_t at = random() % (bytes.size() + 1);
  const std::size_t length = 1 + random() % 16;
  const std::string& token = tokens[random() % tokens.size()];
  const auto byte = static_cast<char>(random());
  switch (random() % 8) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.erase(at, length);
      break;
    case 2:
      bytes.insert(at, bytes.substr(random() % (bytes.size() + 1), length));
      break;
    case 3:
      bytes.insert(at, token);
      break;
    case 4:
    case 5:
      bytes.replace(at, token.size(), token);
      break;
    default:
      bytes.replace(at, 1, 1, byte);
  }
}

TEST_CASE("a mutated file is read or refused, and nothing else", "[io][fuzz]") {
  const TemporaryFolder folder;
  for (const Target& target : targets()) {
    INFO(target.name);
    const std::vector<std::string> seeds = target.seeds(folder);
    for (const std::string& seed : seeds) CHECK_NOTHROW(target.read(seed, folder));

    std::mt19937 random(1);
    constexpr std::size_t rounds = 600;
    std::size_t accepted = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
      std::string bytes = seeds[round % seeds.size()];
      for (std::size_t changes = 1 + round % 3; changes > 0; --changes) mutate(bytes, random);
      try {
        accepted += accepts(target, bytes, folder) ? 1 : 0;
      } catch (const std::exception& error) {
        FAIL_CHECK("round " << round << ": " << error.what());
      }
    }
    // Otherwise the changes are too rough to get past the first check.
    CHECK(accepted > 0);
  }
}

}  // namespace
}  // namespace reel::test::fuzz
