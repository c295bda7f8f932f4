#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Joining, splitting, padding and tiling");

void check_tile(Record& record, const Input& input, const Dims& repeats) {
  record.check(
      {input}, [=](Tensors x) { return tile(x[0], repeats); },
      [=](Arrays x) {
        Shape shape = x[0].shape();
        for (int axis = 0; axis < shape.size(); ++axis) shape[axis] *= repeats[axis];
        return tabulate(shape, [&](Index index) {
          for (int axis = 0; axis < index.size(); ++axis) index[axis] %= x[0].shape(axis);
          return x[0][index];
        });
      });
}

REEL_RECORD(tile, .tfjs = "tile", .torch = "tile") {
  check_tile(record, real({2, 3}), {2, 1});
  for (int rank = 0; rank <= max_rank; ++rank) {
    const Shape shape = record.pick_shape(rank, 1, rank < 5 ? 4 : 2);
    check_tile(record, real(shape), record.pick_shape(rank, 1, rank < 5 ? 3 : 2));
  }
  check_tile(record, real(Shape::filled(8, 2)), Dims::filled(8, 2));
  check_tile(record, real({3, 37}), {700, 2});
  check_tile(record, real({2, 1}), {1, 9000});
  check_tile(record, real({2, 3}), {0, 2});
  check_tile(record, real({0, 3}), {2, 2});
  check_tile(record, integers({2, 3}, -9, 9), {2, 3});
  check_tile(record, bools({3, 3}), {1, 3});

  record.refuses("tile: repeats [3] must have one entry for each axis of shape [4, 2]",
                 [] { return tile(zeros({4, 2}), {3}); });
  record.refuses("must not be negative", [] { return tile(zeros({4, 2}), {2, -1}); });
  record.refuses("too many elements", [] { return tile(zeros({4, 2}), {std::int64_t{1} << 62U, 1}); });
  record.refuses("too many elements",
                 [] { return tile(zeros({4, 2}), {std::int64_t{1} << 40U, std::int64_t{1} << 40U}); });
}

}  // namespace
}  // namespace reel::test
