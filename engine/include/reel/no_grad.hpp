#pragma once

#include <cstdint>

#include <reel/detail/portability.hpp>

namespace reel {

/// While it lives, the tapes that exist on this thread record nothing. A tape made inside it records as
/// usual.
class REEL_API NoGrad {
 public:
  /// Pauses them.
  [[nodiscard]] NoGrad() noexcept;
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad();

 private:
  std::uint64_t previous_;
};

}  // namespace reel
