#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <reel/generator.hpp>

namespace reel::detail {

/// While it lives, the streams that any generator gives on this thread are noted, or are those noted before.
class REEL_API DrawLog {
 public:
  enum class Mode : std::uint8_t { note, repeat };

  DrawLog(std::vector<RandomStream>& streams, Mode mode) noexcept;
  DrawLog(const DrawLog&) = delete;
  DrawLog& operator=(const DrawLog&) = delete;
  ~DrawLog();

  /// The next stream of a generator whose state is `state`, as `log` and those around it have it. `log` may
  /// be null.
  static RandomStream draw(const DrawLog* log, RandomStream& state);

 private:
  std::vector<RandomStream>& streams_;
  Mode mode_;
  mutable std::size_t repeated_ = 0;
  const DrawLog* outer_;
};

}  // namespace reel::detail
