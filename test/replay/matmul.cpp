#include <reel/ops/einsum.hpp>
#include <reel/ops/matmul.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

REEL_REPLAY(BatchMatMul) {
  return {matmul(r["a"], r["b"], {r("transposeA").flag(), r("transposeB").flag()})};
}
REEL_REPLAY(Einsum) { return {einsum(r("equation").text(), r.list())}; }

}  // namespace
}  // namespace reel::replay
