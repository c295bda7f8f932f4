#pragma once

#include <array>

#include "draft.hpp"

namespace reel::io::onnx {

/// A draft, and the batch size that it was traced at.
struct SizedDraft {
  std::int64_t batch = 0;
  Draft draft;
};

/// One draft for any size of the first axis of `input`. The three may differ only in constants that follow
/// the size in a straight line: two of them give the line, and the third checks it.
Draft with_free_batch(const std::array<SizedDraft, 3>& traces, const Name& input);

}  // namespace reel::io::onnx
