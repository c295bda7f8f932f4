// The CPU's paths that only larger shapes take: against float64, which takes the plainest, under each
// instruction set, and with the same bits for any number of threads.

#include <functional>

#include <reel/cpu_device.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/record.hpp"

namespace reel::test {
namespace {

using Op = std::function<Tensor(Tensors)>;

/// The result, and the gradient of each input.
std::vector<Tensor> with_gradients(const Op& op, Tensors inputs, const Device& device, DType dtype) {
  GradientTape tape;
  std::vector<Tensor> moved;
  for (const Tensor& x : inputs) tape.watch(moved.emplace_back(cast(x, dtype).to(device)));
  const Tensor y = op(moved);
  Generator generator(1);
  const Tensor dy = cast(random_normal(y.shape(), 0, 1, {.device = cpu(), .generator = &generator}), dtype);
  std::vector<Tensor> results = tape.gradients(y, moved, {.dy = dy.to(device)});
  results.push_back(y);
  return results;
}

void check_paths(const std::vector<Shape>& shapes, const Op& op) {
  INFO("shapes " << shapes[0] << " and " << shapes[1]);
  Generator generator(0);
  std::vector<Tensor> inputs;
  inputs.reserve(shapes.size());
  for (const Shape& shape : shapes) inputs.push_back(random_normal(shape, 0, 0.2, {.generator = &generator}));
  const std::vector<Tensor> expected = with_gradients(op, inputs, cpu(), DType::float64);
  for (const std::string& set : cpu_instruction_sets()) {
    const auto on = [&](int threads) {
      return with_gradients(op, inputs, make_cpu_device({.threads = threads, .instruction_set = set}),
                            DType::float32);
    };
    const std::vector<Tensor> one = on(1);
    const std::vector<Tensor> several = on(7);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      INFO(set << ", result " << i);
      CHECK_FINE(difference(one[i], expected[i]));
      CHECK_FINE(difference(several[i], one[i], exact));
    }
  }
}

TEST_CASE("convolutions of 3 x 3 are right by Winograd's method", "[large]") {
  const auto convolve = [](const Padding& padding, const Activation& activation = {}) -> Op {
    return [=](Tensors x) {
      return conv2d(x[0], x[1], {.padding = padding, .bias = x[2], .activation = activation});
    };
  };
  check_paths({{2, 8, 8, 16}, {3, 3, 16, 16}, {16}}, convolve(1));
  check_paths({{3, 9, 13, 19}, {3, 3, 19, 70}, {70}}, convolve(0, Activation::tanh()));
  check_paths({{1, 7, 9, 133}, {3, 3, 133, 17}, {17}}, convolve(3, Activation::elu()));
  check_paths({{2, 31, 29, 16}, {3, 3, 16, 20}, {20}}, convolve(Padding::symmetric({1, 2})));
}

TEST_CASE("thin products are right", "[large]") {
  for (const std::int64_t n : {1, 3}) {
    for (const Dims& s : {Dims{1501, 333, n}, Dims{n, 333, 1501}, Dims{n, 5003, 37}}) {
      for (const bool transposed : {false, true}) {
        check_paths(
            {{s[0], s[1]}, transposed ? Shape{s[2], s[1]} : Shape{s[1], s[2]}, {s[2]}}, [=](Tensors x) {
              return matmul(x[0], x[1],
                            {.transpose_b = transposed, .bias = x[2], .activation = Activation::elu()});
            });
      }
    }
  }
  check_paths({{2, 33, 35, 24}, {3, 3, 24, 3}}, [](Tensors x) { return conv2d(x[0], x[1], {.padding = 1}); });
  check_paths({{2, 9, 7, 24}, {3, 3, 1, 24}}, [](Tensors x) {
    return conv2d(x[0], x[1], {.padding = 1, .groups = 24, .activation = Activation::tanh()});
  });
}

TEST_CASE("a recurrence shares its batch among threads", "[large]") {
  check_paths({{9, 53, 3 * 37}, {3 * 37, 37}, {53, 37}}, [](Tensors x) {
    return detail::recur({kernels::Recurrence::Cell::gru}, x[0], x[1], {}, x[2], x[2])[0];
  });
}

}  // namespace
}  // namespace reel::test
