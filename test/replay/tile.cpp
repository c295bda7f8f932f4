#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

REEL_REPLAY(Tile) { return {tile(r["x"], r("reps").dims())}; }

}  // namespace
}  // namespace reel::replay
