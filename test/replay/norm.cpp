#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

REEL_REPLAY(FusedBatchNorm) {
  return {batch_norm(r["x"], r["mean"], r["variance"],
                     {r["scale"], r["offset"], r("varianceEpsilon").number(0.001)})};
}

}  // namespace
}  // namespace reel::replay
