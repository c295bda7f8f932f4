#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Neural network ops");

REEL_RECORD(rotary_embedding, .torch = "onnx.ops.rotary_embedding") {
  for (const bool interleaved : {false, true}) {
    for (const std::int64_t pairs : {3, 2}) {
      record.check(
          {real({2, 4, 6}), real({4, pairs}), real({4, pairs})},
          [=](Tensors x) { return rotary_embedding(x[0], x[1], x[2], {interleaved}); },
          [=](Arrays x) {
            Array y = x[0];
            for_each_index({2, 4, pairs}, [&](const Index& i) {
              const Index a{i[0], i[1], interleaved ? 2 * i[2] : i[2]};
              const Index b{i[0], i[1], a[2] + (interleaved ? 1 : pairs)};
              y[a] = x[0][a] * x[1][i] - x[0][b] * x[2][i];
              y[b] = x[0][a] * x[2][i] + x[0][b] * x[1][i];
            });
            return y;
          });
    }
  }
  record.refuses("angles of shape [3] do not fit",
                 [] { return rotary_embedding(ones({4}), ones({3}), ones({3})); });
}

}  // namespace
}  // namespace reel::test
