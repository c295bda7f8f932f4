// Tensors that exceed the limit on a binding, which is lowered to 4 KiB.

#include <cmath>
#include <span>

#include "support.hpp"

namespace reel::test {
namespace {

Device narrow_device(bool cooperative = false) {
  return tuned({.cooperative = cooperative, .max_binding_bytes = 4096});
}

TEST_CASE("Tensors beyond the limit on a binding are split or refused", "[vulkan]") {
  const Device device = narrow_device();
  const std::vector inputs{noise({3, 41, 43}), noise({43}, 1), noise({43, 50}, 2), noise({50}, 3)};
  const auto check = [&](const std::function<Tensor(Operands)>& op) {
    return against_cpu(device, inputs, op);
  };
  CHECK_FINE(check([](Operands t) { return t[0] * t[1] + ones_like(t[0]); }));
  CHECK_FINE(check([](Operands t) { return logical_not(t[0] > t[1]); }));
  CHECK_FINE(check([](Operands t) { return cast(t[0], DType::float16); }));
  CHECK_FINE(check([](Operands t) { return flatten(transpose(t[2])); }));
  CHECK_FINE(check([](Operands t) { return batch_norm(t[0], t[1], abs(t[1])); }));
  for (const Axes& axes : {Axes::all(), Axes(0), Axes(1), Axes(0, 2)})
    CHECK_FINE(check([&](Operands t) { return mean(t[0], axes) + max(t[0], axes); }));
  CHECK_FINE(check([](Operands t) { return matmul(t[0], t[2], {.bias = t[3]}); }));
  CHECK_FINE(check([](Operands t) { return matmul(t[0], t[0], {.transpose_a = true}); }));
  CHECK_REFUSED(DeviceError, "maxStorageBufferRange", softmax(flatten(inputs[0]).to(device)));
}

TEST_CASE("A large transposed tensor is not split into single rows", "[vulkan]") {
  const Device device = narrow_device();
  CHECK_FINE(
      against_cpu(device, {noise({7, 500})}, [](Operands t) { return contiguous(transpose(t[0])); }, exact));
  CHECK_FINE(against_cpu(device, {noise({7, 500})}, [](Operands t) { return transpose(t[0]) + 1; }, exact));
  CHECK(device.stats().dispatches < 100);
}

TEST_CASE("Every reduction and optimizer takes tensors beyond the limit on a binding", "[vulkan]") {
  const Device device = narrow_device();
  const Tensor x = noise({3, 1100});
  // Ties everywhere, and NaNs in neither half of a row, in the second, or in both.
  const Tensor ties = whole_noise({3, 1100}, 0, 400, 1);
  const Tensor columns = cumsum(ones({1100}));
  const Tensor gaps = where((columns > tensor({{2000.F}, {900.F}, {300.F}})) & (ties < 9), std::nanf(""), x);
  for (const int axis : {0, 1}) {
    INFO("axis " << axis);
    for (const auto index : {argmax, argmin}) {
      for (const Tensor& input : {x, ties, gaps})
        CHECK_FINE(against_cpu(device, {input}, [&](Operands t) { return index(t[0], axis, {}); }, exact));
    }
    for (const auto reduce : {sum, prod, min, logsumexp})
      CHECK_FINE(against_cpu(device, {1 + x / 100}, [&](Operands t) { return reduce(t[0], axis, {}); }));
    CHECK_FINE(
        against_cpu(device, {x}, [&](Operands t) { return any(t[0] > 3, axis) ^ all(t[0] > -2, axis); }));
    CHECK_FINE(against_cpu(device, {x}, [&](Operands t) { return norm(t[0], axis) + variance(t[0], axis); }));
  }
  CHECK_FINE(
      against_cpu(device, {noise({3})}, [](Operands t) { return argmax(broadcast_to(t[0], {1100, 3}), 1); }));
  CHECK_FINE(against_cpu(device, {x, noise({3, 1100}, 2)}, [](Operands t) {
    const std::vector weights{Variable(t[0])};
    nn::Sgd(weights, {.learning_rate = 0.1}, {.clip_norm = 30}).apply(std::span(t).last(1));
    nn::Adam(weights, {.learning_rate = 0.1, .amsgrad = true}).apply(std::span(t).last(1));
    return weights[0].value();
  }));
}

TEST_CASE("The ops of networks take tensors beyond the limit on a binding", "[vulkan][long]") {
  for (const bool cooperative : {false, true}) {
    const Device device = narrow_device(cooperative);
    const auto check = [&](Operands inputs, std::size_t differentiated, const Op& op) {
      check_against_cpu(device, inputs, op, differentiated);
    };
    const std::int64_t columns = cooperative ? 44 : 43;
    const std::vector rows{noise({75, columns}) + 5, noise({columns}, 1), noise({columns}, 2)};
    check(rows, 1, [](Operands t) { return softmax(t[0]) + log_softmax(t[0]); });
    check(rows, 3, [](Operands t) { return layer_norm(t[0], {.scale = t[1], .offset = t[2]}); });
    check(rows, 3, [](Operands t) { return batch_norm_training(t[0], {.scale = t[1], .offset = t[2]}).y; });
    check({rows[0], whole_noise({75}, 0, 43)}, 1,
          [](Operands t) { return sparse_softmax_cross_entropy(t[0], t[1]); });
    check(rows, 1, [](Operands t) {
      seed(3);
      const Tensor noisy = t[0] + random_normal(t[0].shape());
      return dropout(noisy, 0.3);
    });
    check(rows, 2, [](Operands t) {
      return fuse([](const Tensor& x, const Tensor& b) { return tanh(x * b) + x; })(t[0], t[1]);
    });

    const Tensor images = noise({9, 8, 7, 8});
    for (const std::int64_t groups : {1, 8}) {
      check({images, noise({3, 3, 8 / groups, 8}, 1)}, 2,
            [=](Operands t) { return conv2d(t[0], t[1], {.strides = 2, .padding = 1, .groups = groups}); });
    }
    check({images}, 1, [](Operands t) { return max_pool2d(t[0], 3) + avg_pool2d(t[0], 3); });

    // A large table, a large result, both, and tables with several lines.
    for (const Dims& s : {Dims{300, 5}, Dims{5, 300}, Dims{300, 300}}) {
      check({noise({s[0], columns / 4}), whole_noise({s[1]}, 0, static_cast<int>(s[0]))}, 1,
            [](Operands t) { return gather(t[0], t[1]); });
    }
    check({noise({3, 5, 30, 6}), whole_noise({3, 70}, 0, 30)}, 1,
          [](Operands t) { return gather(t[0], t[1], {.axis = 2, .batch_dims = 1}); });
    CHECK_REFUSED(InvalidArgument, "index 300 is out of range",
                  gather(noise({300, 11}).to(device), tensor({300}).to(device)).to(cpu()));

    check({noise({3, 2, 37, 12}), noise({3, 2, 21, 12}, 1), noise({3, 2, 21, 8}, 2), noise({37, 21}, 3)}, 3,
          [](Operands t) {
            seed(4);
            return attention(t[0], t[1], t[2], {.mask = t[3], .dropout = 0.2});
          });
  }
}

}  // namespace
}  // namespace reel::test
