#pragma once

#include <memory>

#include <reel/error.hpp>

namespace reel {

/// What a `FiniteCheck` throws.
class REEL_THROWN NotFinite : public Error {
 public:
  using Error::Error;
};

/// What a `FiniteCheck` lets through.
struct FiniteCheckOptions {
  /// Whether only NaN is a fault, for code that masks with infinities.
  bool allow_infinity = false;
};

/// While it lives, the first kernel on this thread whose result holds a NaN or an infinity throws
/// `NotFinite`. The message names the kernel, the element, the inputs, and in a backward pass the op whose
/// gradient it was computing. Every tensor is read back, so this is for debugging.
class REEL_API FiniteCheck {
 public:
  /// Starts checking.
  [[nodiscard]] explicit FiniteCheck(const FiniteCheckOptions& options = {});
  FiniteCheck(const FiniteCheck&) = delete;
  FiniteCheck& operator=(const FiniteCheck&) = delete;
  ~FiniteCheck();

 private:
  class Checker;
  std::unique_ptr<Checker> checker_;
};

}  // namespace reel
