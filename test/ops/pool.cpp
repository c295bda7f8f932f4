#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"
#include "support/sweep.hpp"

namespace reel::test {
namespace {

using PoolOp = Tensor (*)(const Tensor&, const Dims&, const PoolOptions&);

/// Where the window at `target` has its first NaN, or else its first greatest element.
Index winner(const Sweep& sweep, const Array& x, const Index& target) {
  Index best;
  sweep.each_tap(target, [&](const Index&, const Index& source) {
    if (best.empty() || (!std::isnan(x[best]) && !(x[source] <= x[best]))) best = source;
  });
  return best;
}

double greatest(const Sweep& sweep, const Array& x, const Index& target) {
  return x[winner(sweep, x, target)];
}

double average(const Sweep& sweep, const Array& x, const Index& target) {
  double total = 0;
  double count = 0;
  sweep.each_tap(target, [&](const Index&, const Index& source) {
    total += x[source];
    ++count;
  });
  return total / count;
}

/// A pool of some rank, and its definition.
struct Pool {
  Record& record;
  PoolOp op;
  int rank;
  double (*definition)(const Sweep&, const Array&, const Index&);

  void check(const Input& images, const Dims& size, const PoolOptions& options = {}, int orders = 3) const {
    const Sweep sweep(images.shape, size, options);
    record.check(
        {images}, [=, op = op](Tensors x) { return op(x[0], size, options); },
        [=, f = definition](Arrays x) {
          return tabulate(sweep.output(), [&](const Index& i) { return f(sweep, x[0], i); });
        },
        {.orders = orders});
  }

  void check_all() const {
    const auto cube = [&](std::int64_t side) { return Dims::filled(rank, side); };
    const auto images = [&](int batch, int side, int channels) {
      return real(Dims(batch).concat(cube(side)).concat(channels));
    };
    check(images(2, 4, 3), cube(2));
    for (int i = 0; i < 8; ++i) {
      const RandomWindow window(record, rank, record.pick(1, rank == 3 ? 3 : 20));
      check(real(window.images), window.size, window.options);
    }
    check(images(1, 6, 2), cube(3), {.strides = 2, .padding = 1, .rounding = Rounding::ceil});
    check(images(1, 6, 2), cube(3), {.strides = 2, .rounding = Rounding::nearest});
    check(images(1, 2, 2), cube(5), {.strides = 1, .padding = Padding::same()});
    check(images(0, 4, 2), cube(2));
    check(images(1, 4, 0), cube(2));
    if (rank == 2) check(images(5, 22, 19), cube(3), {.strides = 2, .padding = Padding::same()}, 1);

    const Shape shape = images(1, 4, 1).shape;
    record.refuses("holds only padding", [=, op = op] { return op(ones(shape), 2, {.padding = 2}); });
    record.refuses("a window that spans 5 does not fit", [=, op = op] { return op(ones(shape), 5, {}); });
    record.refuses("the window size [0] must be from 1", [=, op = op] { return op(ones(shape), 0, {}); });
    record.refuses(record.name + ": the input has shape [4]", [op = op] { return op(ones({4}), 2, {}); });
  }
};

REEL_RECORD(max_pool1d) {
  const Pool pool{record, max_pool1d, 1, greatest};
  pool.check_all();
  pool.check(given({8, 1}, {1, NAN, NAN, 2, -INFINITY, -INFINITY, 3, INFINITY}), 2);
}

REEL_RECORD(max_pool2d) {
  record.tfjs = "maxPool";
  Pool{record, max_pool2d, 2, greatest}.check_all();
}

REEL_RECORD(max_pool3d) {
  record.tfjs = "maxPool3d";
  Pool{record, max_pool3d, 3, greatest}.check_all();
}

REEL_RECORD(avg_pool1d) { Pool{record, avg_pool1d, 1, average}.check_all(); }

REEL_RECORD(avg_pool2d) {
  record.tfjs = "avgPool";
  Pool{record, avg_pool2d, 2, average}.check_all();
}

REEL_RECORD(avg_pool3d) {
  record.tfjs = "avgPool3d";
  Pool{record, avg_pool3d, 3, average}.check_all();
}

}  // namespace
}  // namespace reel::test
