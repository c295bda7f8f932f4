#include <reel/ops/reduce.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

ReduceOptions reduce_options(const Request& r) { return {r("keepDims").flag()}; }

REEL_REPLAY(All) { return {all(r["x"], r("axis").axes(), reduce_options(r))}; }
REEL_REPLAY(Any) { return {any(r["x"], r("axis").axes(), reduce_options(r))}; }
REEL_REPLAY(ArgMax) { return {argmax(r["x"], r("axis").axis(0))}; }
REEL_REPLAY(ArgMin) { return {argmin(r["x"], r("axis").axis(0))}; }
REEL_REPLAY(Max) { return {max(r["x"], r("reductionIndices").axes(), reduce_options(r))}; }
REEL_REPLAY(Mean) { return {mean(r["x"], r("axis").axes(), reduce_options(r))}; }
REEL_REPLAY(Min) { return {min(r["x"], r("axis").axes(), reduce_options(r))}; }
REEL_REPLAY(Prod) { return {prod(r["x"], r("axis").axes(), reduce_options(r))}; }
REEL_REPLAY(Sum) { return {sum(r["x"], r("axis").axes(), reduce_options(r))}; }

}  // namespace
}  // namespace reel::replay
