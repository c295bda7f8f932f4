#include <reel/ops/sort.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

REEL_REPLAY(SearchSorted) {
  const Side side = r("side").text("left") == "right" ? Side::right : Side::left;
  return {searchsorted(r["sortedSequence"], r["values"], {side})};
}

REEL_REPLAY(TopK) {
  const auto [values, indices] = top_k(r["x"], r("k").integer(1));
  return {values, indices};
}

}  // namespace
}  // namespace reel::replay
