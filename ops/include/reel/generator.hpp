#pragma once

#include <array>
#include <cstdint>

#include <reel/detail/portability.hpp>

namespace reel {

/// An endless sequence of random words, any of which can be computed without those before it: Philox4x32-10,
/// with `key` as its key and the block's number and `draw` as its counter.
struct RandomStream {
  /// The generator's seed.
  std::uint64_t key = 0;
  /// How many streams it gave before this one.
  std::uint64_t draw = 0;

  /// Words `4 * index` to `4 * index + 3`.
  constexpr std::array<std::uint32_t, 4> block(std::uint64_t index) const noexcept {
    const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
    const auto high = [](std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); };
    std::array<std::uint32_t, 4> words{low(index), high(index), low(draw), high(draw)};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
      words = {high(second) ^ words[1] ^ (low(key) + round * 0x9E3779B9U), low(second),
               high(first) ^ words[3] ^ (high(key) + round * 0xBB67AE85U), low(first)};
    }
    return words;
  }
};

/// A source of random numbers whose whole state is a seed and a count. Each random op takes one stream from
/// it, whatever its size or device. A copy repeats the original. Use one on one thread at a time.
class REEL_API Generator {
 public:
  /// The generator of `seed`, after `draws` ops.
  constexpr explicit Generator(std::uint64_t seed = 0, std::uint64_t draws = 0) noexcept
      : next_{seed, draws} {}

  /// What it was seeded with.
  constexpr std::uint64_t seed() const noexcept { return next_.key; }
  /// How many streams it has given.
  constexpr std::uint64_t draws() const noexcept { return next_.draw; }

  /// The stream for one op.
  RandomStream next();

  /// An independent generator. It takes one stream from this one.
  Generator split() {
    const std::array<std::uint32_t, 4> words = next().block(0);
    return Generator(std::uint64_t{words[0]} << 32U | words[1]);
  }

 private:
  RandomStream next_;
};

/// What this thread's random ops use unless they are given a generator. Every thread's starts with seed 0.
REEL_API Generator& default_generator() noexcept;

/// Starts this thread's default generator anew.
inline void seed(std::uint64_t value) noexcept { default_generator() = Generator(value); }

}  // namespace reel
