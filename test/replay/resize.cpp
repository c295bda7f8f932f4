#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

ResizeOptions resize_options(const Request& r) {
  return {r("alignCorners").flag(), r("halfPixelCenters").flag()};
}

REEL_REPLAY(ResizeBilinear) { return {resize_bilinear(r["images"], r("size").dims(), resize_options(r))}; }

REEL_REPLAY(ResizeBilinearGrad) {
  return {resize_bilinear_grad(r["dy"], {r["images"].shape(-3), r["images"].shape(-2)}, resize_options(r))};
}

REEL_REPLAY(ResizeNearestNeighbor) {
  return {resize_nearest(r["images"], r("size").dims(), resize_options(r))};
}

REEL_REPLAY(ResizeNearestNeighborGrad) {
  return {resize_nearest_grad(r["dy"], {r["images"].shape(-3), r["images"].shape(-2)}, resize_options(r))};
}

}  // namespace
}  // namespace reel::replay
