#include <reel/ops/scan.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

ScanOptions scan_options(const Request& r) { return {r("exclusive").flag(), r("reverse").flag()}; }

REEL_REPLAY(Cumsum) { return {cumsum(r["x"], r("axis").axis(0), scan_options(r))}; }
REEL_REPLAY(Cumprod) { return {cumprod(r["x"], r("axis").axis(0), scan_options(r))}; }

}  // namespace
}  // namespace reel::replay
