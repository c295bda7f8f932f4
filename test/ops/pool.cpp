#include <cmath>
#include <functional>

#include <reel/ops.hpp>

#include "support/record.hpp"
#include "support/sweep.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Pooling");

using PoolOp = std::function<Tensor(const Tensor&, const Dims&, const PoolOptions&)>;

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

REEL_RECORD(max_pool1d, .torch = "F.max_pool1d") {
  const Pool pool{record, max_pool1d, 1, greatest};
  pool.check_all();
  pool.check(given({8, 1}, {1, NAN, NAN, 2, -HUGE_VAL, -HUGE_VAL, 3, HUGE_VAL}), 2);
}

REEL_RECORD(max_pool2d, .tfjs = "maxPool", .torch = "F.max_pool2d") {
  Pool{record, max_pool2d, 2, greatest}.check_all();
}

REEL_RECORD(max_pool3d, .tfjs = "maxPool3d", .torch = "F.max_pool3d") {
  Pool{record, max_pool3d, 3, greatest}.check_all();
}

using ArgmaxOp = MaxPoolResult (*)(const Tensor&, const Dims&, const PoolOptions&, ArgmaxScope);

void check_argmax(Record& record, ArgmaxOp op, int rank) {
  const Shape plain = Dims(2).concat(Dims::filled(rank, 4)).concat(3);
  Pool{record,
       [op](const Tensor& x, const Dims& size, const PoolOptions& options) {
         return op(x, size, options, ArgmaxScope::image).values;
       },
       rank, greatest}
      .check(real(plain), Dims::filled(rank, 2));
  for (int i = 0; i < 9; ++i) {
    const auto scope = static_cast<ArgmaxScope>(i % 3);
    const RandomWindow window(record, rank, 3);
    const Sweep sweep(window.images, window.size, window.options);
    const auto position = [=](const Index& source) {
      std::int64_t flat = 0;
      for (int axis = scope == ArgmaxScope::batch ? 0 : source.size() - rank - 1; axis < source.size();
           ++axis) {
        if (scope != ArgmaxScope::channel || axis != sweep.channel_axis())
          flat = flat * window.images[axis] + source[axis];
      }
      return static_cast<double>(flat);
    };
    // So few values make many ties.
    record.check(
        {integers(window.images, 0, 3)},
        [=](Tensors x) { return op(x[0], window.size, window.options, scope).indices; },
        [=](Arrays x) {
          return tabulate(sweep.output(), [&](const Index& at) { return position(winner(sweep, x[0], at)); });
        });
  }
  record.refuses("too many elements for int32 indices", [=] {
    return op(broadcast_to(ones({}), plain.slice(0, rank + 1).concat(1 << 30)), 2, {}, ArgmaxScope::image)
        .indices;
  });
}

REEL_RECORD(max_pool1d_with_argmax, .torch = "F.max_pool1d") {
  check_argmax(record, max_pool1d_with_argmax, 1);
}

REEL_RECORD(max_pool2d_with_argmax, .tfjs = "maxPoolWithArgmax", .torch = "F.max_pool2d") {
  check_argmax(record, max_pool2d_with_argmax, 2);
}

REEL_RECORD(max_pool3d_with_argmax, .torch = "F.max_pool3d") {
  check_argmax(record, max_pool3d_with_argmax, 3);
}

void check_dilation(Record& record, const Shape& images, const Dims& size, const PoolOptions& window,
                    int orders = 3) {
  const Sweep sweep(images, size, window);
  const int channel = sweep.channel_axis();
  record.check(
      {real(images), real(size.concat(images[channel]))},
      [=](Tensors x) {
        return dilation2d(x[0], x[1],
                          {window.strides, window.padding, window.dilations, window.rounding, window.format});
      },
      [=](Arrays x) {
        return tabulate(sweep.output(), [&](const Index& i) {
          double best = -HUGE_VAL;
          sweep.each_tap(i, [&](const Index& tap, const Index& source) {
            best = std::fmax(best, x[0][source] + x[1][tap.concat(i[channel])]);
          });
          return best;
        });
      },
      {.orders = orders});
}

REEL_RECORD(dilation2d, .tfjs = "dilation2d", .torch = "-") {
  check_dilation(record, {2, 4, 5, 3}, {2, 3}, {.strides = 1});
  for (int i = 0; i < 8; ++i) {
    const RandomWindow window(record, 2, record.pick(1, 5));
    check_dilation(record, window.images, window.size, window.options);
  }
  check_dilation(record, {2, 19, 17, 9}, {3, 3}, {.strides = 1, .padding = Padding::same()}, 1);
  check_dilation(record, {0, 4, 4, 2}, {2, 2}, {.strides = 1});
  check_dilation(record, {1, 4, 4, 0}, {2, 2}, {.strides = 1});
  record.check(
      {given({1, 4, 1}, {1, NAN, -HUGE_VAL, -HUGE_VAL})},
      [](Tensors x) { return dilation2d(x[0], ones({1, 2, 1})); },
      [](Arrays) { return Array({1, 3, 1}, {NAN, NAN, -HUGE_VAL}); });
  record.refuses("dilation2d: the filter has shape [2, 2, 1]; expected [height, width, 3]",
                 [] { return dilation2d(ones({4, 4, 3}), ones({2, 2, 1})); });
  record.refuses("holds only padding",
                 [] { return dilation2d(ones({4, 4, 1}), ones({2, 2, 1}), {.padding = 2}); });
}

REEL_RECORD(avg_pool1d, .torch = "F.avg_pool1d") { Pool{record, avg_pool1d, 1, average}.check_all(); }

REEL_RECORD(avg_pool2d, .tfjs = "avgPool", .torch = "F.avg_pool2d") {
  Pool{record, avg_pool2d, 2, average}.check_all();
}

REEL_RECORD(avg_pool3d, .tfjs = "avgPool3d", .torch = "F.avg_pool3d") {
  Pool{record, avg_pool3d, 3, average}.check_all();
}

}  // namespace
}  // namespace reel::test
