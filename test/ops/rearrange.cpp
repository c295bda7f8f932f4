#include <reel/ops.hpp>

#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Joining, splitting, padding and tiling");

REEL_RECORD(roll, .torch = "roll") {
  check_stored(record, [](Tensors x) { return roll(x[0], {1, -6}, {0, -1}); });
  record.refuses("shifts [1, 2] for 1 axes", [] { return roll(ones({2, 2}), {1, 2}, 0); });
}

REEL_RECORD(repeat, .torch = "repeat_interleave") {
  check_stored(record, [](Tensors x) { return repeat(x[0], 3, 1); });
  check_stored(record, [](Tensors x) { return repeat(x[0], x[1], -1); }, {.may_fall_back = true});
  record.refuses("the count is -1", [] { return repeat(ones({2}), -1, 0); });
}

REEL_RECORD(diff, .torch = "diff") {
  check_stored(record, [](Tensors x) { return diff(x[0]); });
  check_stored(record, [](Tensors x) { return diff(x[0], {2, 0}); });
  record.refuses("the order is -1", [] { return diff(ones({2}), {-1}); });
}

REEL_RECORD(slice_update, .torch = "slice_scatter") {
  check_stored(record, [](Tensors x) {
    return slice_update(x[0], {1, ellipsis, Range{.start = 1, .step = 2}}, x[1]);
  });
  check_stored(record, [](Tensors x) { return slice_update(x[0], {Range{}, -1}, 7); });
  record.refuses("slice_update: index 2 is out of range", [] { return slice_update(ones({2}), {2}, 0); });
  record.refuses("does not broadcast", [] { return slice_update(ones({2, 2}), {0}, ones({3})); });
}

REEL_RECORD(broadcast_arrays, .torch = "broadcast_tensors") {
  check_stored(record, [](Tensors x) { return stack(broadcast_arrays({x[0], x[1]})); });
}

REEL_RECORD(unfold, .torch = "F.unfold") {
  check_stored(record, [](Tensors x) {
    return unfold(x[0], {2, 3}, {.stride = {1, 2}, .padding = {1, 0}, .dilation = {2, 1}});
  });
  record.refuses("the stride is [0]", [] { return unfold(ones({1, 2, 2, 1}), 2, {.stride = 0}); });
}

}  // namespace
}  // namespace reel::test
