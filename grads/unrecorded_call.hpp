#pragma once

#include <span>
#include <vector>

#include <reel/transforms.hpp>

namespace reel::detail {

/// A function that was called with the thread's tapes paused, and what it took from outside.
struct UnrecordedCall {
  UnrecordedCall(const Function& f, std::span<const Tensor> arguments);

  /// How many such calls are under way on this thread.
  static int depth() noexcept;

  /// They have ids that no tape knows.
  std::vector<Tensor> results;
  /// The tensors that it used and that some tape watches, be they arguments, captures or reads of variables.
  std::vector<Tensor> watched;
  /// Those that stand for the samples of a `vmap`, of which a tape around that may turn out to watch some.
  std::vector<Tensor> mapped;
  /// What each read of a variable gave, in order.
  std::vector<Tensor> reads;
};

void register_escape_gradients();

}  // namespace reel::detail
