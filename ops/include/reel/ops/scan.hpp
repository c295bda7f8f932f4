#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// Which elements go into each result of a scan.
struct ScanOptions {
  /// Whether each element is left out of its own result.
  bool exclusive = false;
  /// Whether the scan runs from the end of the axis.
  bool reverse = false;
};

/// The running sum along `axis`. Bools are counted, as int32.
REEL_API Tensor cumsum(const Tensor& x, int axis = 0, const ScanOptions& options = {});
/// The running product along `axis`. Its gradients never divide, so they are right at zeros.
REEL_API Tensor cumprod(const Tensor& x, int axis = 0, const ScanOptions& options = {});

}  // namespace reel
