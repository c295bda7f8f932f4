#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Neural network ops");

void check_batch_norm(Record& record, const Shape& shape, const Shape& mean, const Shape& variance,
                      const Shape& scale, const Shape& offset) {
  record.check(
      {real(shape), real(mean), real(variance, 0.2, 3), real(scale), real(offset)},
      [](Tensors x) { return batch_norm(x[0], x[1], x[2], {x[3], x[4], 0.01}); },
      [=](Arrays x) {
        return tabulate(shape, [&](const Index& i) {
          return (x[0][i] - x[1][i]) / std::sqrt(x[2][i] + 0.01) * x[3][i] + x[4][i];
        });
      });
}

REEL_RECORD(batch_norm, .tfjs = "batchNorm", .torch = "F.batch_norm") {
  check_batch_norm(record, {2, 3, 4, 8}, {8}, {8}, {8}, {8});
  check_batch_norm(record, {700, 67}, {67}, {67}, {67}, {67});
  check_batch_norm(record, {2, 3, 4}, {2, 3, 4}, {2, 3, 4}, {2, 3, 4}, {2, 3, 4});
  check_batch_norm(record, {2, 3, 4}, {3, 1}, {1, 4}, {3, 4}, {1, 1});
  check_batch_norm(record, {2, 3, 1}, {3, 1}, {3, 1}, {3, 1}, {3, 1});
  check_batch_norm(record, {2, 2, 2, 2, 2, 2, 2, 4}, {2, 1, 2, 1, 2, 1, 2, 1}, {1, 2, 1, 2, 1, 2, 1, 4},
                   {2, 2, 1, 1, 2, 2, 1, 1}, {1, 1, 2, 2, 1, 1, 2, 4});
  check_batch_norm(record, {5}, {}, {}, {}, {});
  check_batch_norm(record, {}, {}, {}, {}, {});
  check_batch_norm(record, {0, 3}, {3}, {3}, {3}, {3});
  // Scale and offset are optional, and epsilon is 0.001.
  for (const Shape& statistics : {Shape{4}, Shape{3, 1}}) {
    record.check(
        {real({3, 4}), real(statistics), real(statistics, 0.001, 0.01)},
        [](Tensors x) { return batch_norm(x[0], x[1], x[2]); },
        [](Arrays x) {
          return tabulate({3, 4},
                          [&](const Index& i) { return (x[0][i] - x[1][i]) / std::sqrt(x[2][i] + 0.001); });
        });
  }

  record.refuses("batch_norm: variance has shape [1, 4] and mean has shape [4]; expected the same rank",
                 [] { return batch_norm(ones({3, 4}), ones({4}), ones({1, 4})); });
  record.refuses("offset has shape []",
                 [] { return batch_norm(ones({3, 4}), ones({4}), ones({4}), {.offset = ones({})}); });
  record.refuses("scale has shape [5], which does not broadcast to x of shape [3, 4]",
                 [] { return batch_norm(ones({3, 4}), ones({4}), ones({4}), {.scale = ones({5})}); });
  record.refuses("mean has shape [2, 4], which does not broadcast",
                 [] { return batch_norm(ones({1, 4}), ones({2, 4}), ones({2, 4})); });
  record.refuses("epsilon is -1",
                 [] { return batch_norm(ones({4}), ones({4}), ones({4}), {.epsilon = -1}); });
}

/// The mean of `f(element, channel)` for each channel.
Array channel_means(const Array& x, const std::function<double(double, std::int64_t)>& f) {
  Array means({x.shape(-1)}, 0);
  const auto samples = static_cast<double>(x.shape().product()) / static_cast<double>(x.shape(-1));
  for_each_index(x.shape(), [&](const Index& i) { means[{i.back()}] += f(x[i], i.back()) / samples; });
  return means;
}

Array mean_of(const Array& x) {
  return channel_means(x, [](double value, std::int64_t) { return value; });
}

Array variance_of(const Array& x) {
  return channel_means(
      x, [mean = mean_of(x)](double value, std::int64_t c) { return std::pow(value - mean[{c}], 2); });
}

Array normalized(Arrays x) {
  const Array mean = mean_of(x[0]);
  const Array variance = variance_of(x[0]);
  return tabulate(x[0].shape(), [&](const Index& i) {
    const double z = (x[0][i] - mean[i]) / std::sqrt(variance[i] + 0.001);
    return x.size() > 1 ? z * x[1][i] + x[2][i] : z;
  });
}

REEL_RECORD(batch_norm_training, .torch = "F.batch_norm") {
  for (const Shape& shape : {Shape{6, 1}, Shape{2, 3, 5, 19}, Shape{3, 23, 19, 32}}) {
    const Input channels = real({shape.back()});
    record.check(
        {real(shape), channels, channels},
        [](Tensors x) { return batch_norm_training(x[0], {x[1], x[2]}).y; }, normalized);
  }
  record.check({real({7, 3})}, [](Tensors x) { return batch_norm_training(x[0]).y; }, normalized);
  record.check(
      {real({7, 3})}, [](Tensors x) { return batch_norm_training(x[0]).mean; },
      [](Arrays x) { return mean_of(x[0]); });
  const auto variance = [](Tensors x) { return batch_norm_training(x[0]).variance; };
  record.check({real({7, 3})}, variance, [](Arrays x) { return variance_of(x[0]); });
  // The mean square less the squared mean would have no digit right here.
  record.check({constant({3000, 4}, 5000, 5001)}, variance, [](Arrays x) { return variance_of(x[0]); },
               {.tolerance = {1e-3, 0}});

  record.refuses("no samples", [] { return batch_norm_training(ones({0, 4})).y; });
  record.refuses("expected rank 2 or more", [] { return batch_norm_training(ones({4})).y; });
  record.refuses("scale has shape [3]; expected [4]",
                 [] { return batch_norm_training(ones({2, 4}), {.scale = ones({3})}).y; });
}

}  // namespace
}  // namespace reel::test
