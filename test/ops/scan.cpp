#include <cmath>

#include <reel/ops/create.hpp>
#include <reel/ops/scan.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Reductions, scans and statistics");

Array scanned(const Array& x, bool product, int axis, const ScanOptions& options) {
  if (axis < 0) axis += x.rank();
  Array y(x.shape(), 0);
  Shape lines = x.shape();
  lines[axis] = 1;
  for_each_index(lines, [&](Index at) {
    double total = product ? 1 : 0;
    for (std::int64_t i = 0; i < x.shape(axis); ++i) {
      at[axis] = options.reverse ? x.shape(axis) - 1 - i : i;
      const double next = product ? total * x[at] : total + x[at];
      y[at] = options.exclusive ? total : next;
      total = next;
    }
  });
  return y;
}

void check_scan(Record& record, const Input& input, int axis, ScanOptions options = {},
                CaseOptions how = {}) {
  const bool product = record.name == "cumprod";
  record.check(
      {input}, [=](Tensors x) { return (product ? cumprod : cumsum)(x[0], axis, options); },
      [=](Arrays x) { return scanned(x[0], product, axis, options); }, how);
}

/// Long axes are filled from `low` to `high`.
void check_scans(Record& record, double low, double high) {
  for (const ScanOptions options : {ScanOptions{}, {true, false}, {false, true}, {true, true}}) {
    check_scan(record, real({2, 3}), -1, options);
    check_scan(record, real(record.pick_shape(4, 1, 4)), static_cast<int>(record.pick(-4, 3)), options);
    check_scan(record, real({1100, 2}, low, high), 0, options, {.tolerance = {3e-5}, .orders = 2});
    check_scan(record, integers({3, 4}, -3, 3), 0, options);
    // One zero, two zeros and none.
    check_scan(record, {.shape = {3, 4}, .values = {2, 0, 3, -1, 0, 1.5, 0, 2, 1, 2, 3, -0.5}}, 1, options);
  }
  check_scan(record, real({3, 40, 300}, low, high), 1, {}, {.orders = 1});
  check_scan(record, real(record.pick_shape(8, 1, 2)), 5);
  check_scan(record, real({2, 0, 3}), 1);
  check_scan(record, bools({7}), 0, {}, {.dtype = DType::int32});
  check_scan(record, given({4}, {1, INFINITY, 2, NAN}), 0, {.exclusive = true});
}

REEL_RECORD(cumsum, .tfjs = "cumsum", .torch = "cumsum") {
  check_scans(record, -2, 2);
  // One running float32 total would be off by 1e-3.
  check_scan(record, given({150000}, std::vector<double>(150000, 0.1)), 0);
  check_scan(record, given({2}, {16777217, 2}, DType::int32), 0);
  record.refuses("cumsum: axis 2", [] { return cumsum(ones({2, 2}), 2); });
  record.refuses("cumsum: axis 0", [] { return cumsum(ones({})); });
}

REEL_RECORD(cumprod, .tfjs = "cumprod", .torch = "cumprod") {
  check_scans(record, 0.98, 1.02);
  record.refuses("cumprod: x is uint8", [] { return cumprod(ones({2}, {.dtype = DType::uint8})); });
}

}  // namespace
}  // namespace reel::test
