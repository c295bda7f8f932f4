// Normalizations within a sample, dropout and the LSTM cell.

#include <cmath>
#include <cstdlib>
#include <optional>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Neural network ops");

/// `axis` is not negative.
Array normalized_rows(const Array& x, int axis, bool center, double epsilon) {
  const Shape rows = x.shape().slice(0, axis).concat(Dims::filled(x.rank() - axis, 1));
  const auto length = static_cast<double>(x.shape().slice(axis, x.rank()).product());
  Array mean(rows, 0);
  Array variance(rows, 0);
  if (center) for_each_index(x.shape(), [&](const Index& i) { mean[i] += x[i] / length; });
  for_each_index(x.shape(), [&](const Index& i) { variance[i] += std::pow(x[i] - mean[i], 2) / length; });
  return tabulate(x.shape(),
                  [&](const Index& i) { return (x[i] - mean[i]) / std::sqrt(variance[i] + epsilon); });
}

void check_row_norm(Record& record, bool center) {
  const auto op = center ? layer_norm : rms_norm;
  const auto check = [&](const Shape& shape, int axis, int orders = 3) {
    const Input parameter = real(shape.slice(axis, shape.size()));
    record.check(
        {real(shape), parameter, parameter},
        [=](Tensors x) { return op(x[0], {x[1], x[2], 0.01, axis - shape.size()}); },
        [=](Arrays x) {
          const Array z = normalized_rows(x[0], axis, center, 0.01);
          return tabulate(shape, [&](const Index& i) { return z[i] * x[1][i] + x[2][i]; });
        },
        {.orders = orders});
  };
  check({3, 5}, 1);
  for (int rank = 1; rank <= 4; ++rank) {
    const Shape shape = record.pick_shape(rank, 2, 6);
    check(shape, static_cast<int>(record.pick(0, rank - 1)));
  }
  check({2, 1, 2, 1, 2, 3, 1, 2}, 4);
  check({500, 67}, 1, 1);
  check({3, 9000}, 1, 1);
  check({4, 1}, 1);
  check({0, 3}, 1);
  check({3, 0}, 1);
  const auto plain = [=](Tensors x) { return op(x[0], {}); };
  const auto reference = [=](Arrays x) { return normalized_rows(x[0], 1, center, 1e-5); };
  record.check({real({4, 19})}, plain, reference);
  // A large mean must cost no digits.
  record.check({constant({3, 100}, 5000, 5001)}, plain, reference, {.float64 = false});
  // An offset without a scale.
  record.check(
      {real({4, 6}), real({6})}, [=](Tensors x) { return op(x[0], {.offset = x[1]}); },
      [=](Arrays x) {
        return tabulate({4, 6}, [&, z = reference(x)](const Index& i) { return z[i] + x[1][i]; });
      });

  record.refuses(record.name + ": scale has shape [3]; expected [2, 3]",
                 [=] { return op(ones({2, 3}), {.scale = ones({3}), .axis = 0}); });
  record.refuses(record.name + ": axis -1", [=] { return op(ones({}), {}); });
  record.refuses("epsilon is -1", [=] { return op(ones({3}), {.epsilon = -1}); });
}

REEL_RECORD(layer_norm, .torch = "F.layer_norm") { check_row_norm(record, true); }

REEL_RECORD(rms_norm, .torch = "F.rms_norm") { check_row_norm(record, false); }

REEL_RECORD(local_response_normalization, .tfjs = "localResponseNormalization",
            .torch = "F.local_response_norm") {
  const auto check = [&](const Shape& shape, const LocalResponseOptions& options, int orders = 3) {
    record.check(
        {real(shape)}, [=](Tensors x) { return local_response_normalization(x[0], options); },
        [=](Arrays x) {
          return tabulate(shape, [&](const Index& i) {
            const double squares = sum_over({shape.back()}, [&](const Index& c) {
              return std::abs(c[0] - i.back()) > options.depth_radius
                         ? 0
                         : std::pow(x[0][i.slice(0, i.size() - 1).concat(c)], 2);
            });
            return x[0][i] / std::pow(options.bias + options.alpha * squares, options.beta);
          });
        },
        {.orders = orders});
  };
  check({1, 2, 3, 8}, {});
  check({2, 3, 19}, {2, 2, 0.1, 0.75});
  check({5}, {0, 0.5, 2, 1});
  check({3, 4}, {1'000'000'000'000, 1, 1, 2});
  check({700, 12}, {2}, 1);
  check({0, 3}, {});
  check({3, 0}, {});
  record.refuses("depth_radius is -1", [] { return local_response_normalization(ones({3}), {-1}); });
  record.refuses("expected rank 1 or more", [] { return local_response_normalization(ones({})); });
}

REEL_RECORD(dropout, .tfjs = "dropout", .torch = "F.dropout") {
  const auto check = [&](const Shape& shape, double rate, const std::optional<Shape>& noise = {}) {
    record.check(
        {real(shape)},
        [=](Tensors x) {
          Generator generator(7);
          return dropout(x[0], rate, {noise, &generator});
        },
        [=](Arrays x) {
          Generator generator(7);
          const Shape drawn = noise.value_or(shape);
          const Array draws(
              drawn, values_of(random_uniform(drawn, 0, 1, {.device = cpu(), .generator = &generator})));
          return tabulate(shape, [&](const Index& i) { return draws[i] < rate ? 0 : x[0][i] / (1 - rate); });
        });
  };
  check({4, 6}, 0.25);
  check({3, 4, 5}, 0.5, Shape{3, 1, 5});
  check({3, 7}, 0.5, Shape{7});
  check({5}, 0);
  check({5}, 1);
  check({}, 0.125);
  check({0, 2}, 0.5);
  record.refuses("dropout: the rate is 1.5", [] { return dropout(ones({2}), 1.5); });
  record.refuses("noise_shape [3] does not broadcast", [] { return dropout(ones({2}), 0.5, {Shape{3}}); });
}

/// The new `h` or `c` from x, h, c, the weights and the bias.
Array lstm_step(Arrays x, double forget_bias, bool memory) {
  const std::int64_t inputs = x[0].shape(1);
  const std::int64_t units = x[1].shape(1);
  const auto logistic = [](double value) { return 1 / (1 + std::exp(-value)); };
  return tabulate(x[1].shape(), [&](const Index& i) {
    const auto gate = [&](int number) {
      const std::int64_t column = number * units + i[1];
      return x[4][{column}] + sum_over({inputs + units}, [&](const Index& k) {
               return (k[0] < inputs ? x[0][{i[0], k[0]}] : x[1][{i[0], k[0] - inputs}]) *
                      x[3][{k[0], column}];
             });
    };
    const double c = logistic(gate(2) + forget_bias) * x[2][i] + logistic(gate(0)) * std::tanh(gate(1));
    return memory ? c : logistic(gate(3)) * std::tanh(c);
  });
}

REEL_RECORD(lstm_cell, .tfjs = "basicLSTMCell", .torch = "nn.LSTMCell") {
  for (const double forget_bias : {0, 1}) {
    for (const bool memory : {false, true}) {
      record.check(
          {real({2, 3}), real({2, 4}), real({2, 4}), real({7, 16}, -0.5, 0.5), real({16})},
          [=](Tensors x) {
            const LstmCellState next = lstm_cell(x[0], {x[1], x[2]}, x[3], {x[4], forget_bias});
            return memory ? next.c : next.h;
          },
          [=](Arrays x) { return lstm_step(x, forget_bias, memory); });
    }
  }
  const auto with = [](const Shape& x, const Shape& c, const Shape& weights) {
    return lstm_cell(ones(x), {ones({2, 4}), ones(c)}, ones(weights)).h;
  };
  record.refuses("lstm_cell: the weight matrix has shape [3, 16]; expected [7, 16]",
                 [=] { return with({2, 3}, {2, 4}, {3, 16}); });
  record.refuses("c has shape [1, 4]", [=] { return with({2, 3}, {1, 4}, {7, 16}); });
  record.refuses("x has shape [3]", [=] { return with({3}, {2, 4}, {7, 16}); });
}

}  // namespace
}  // namespace reel::test
