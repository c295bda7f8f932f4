// The CPU's paths that only larger shapes take: against float64, which takes the plainest, under each
// instruction set, and with the same bits for any number of threads.

#include <cmath>
#include <functional>
#include <limits>

#include <reel/cpu_device.hpp>
#include <reel/fuse.hpp>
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

TEST_CASE("convolutions of 3 x 3 are right by Winograd's method", "[fast-paths]") {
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

TEST_CASE("Winograd's large tile stays accurate with many channels", "[fast-paths]") {
  Generator generator(0);
  for (const Dims& sizes : {Dims{28, 64}, {20, 300}}) {
    const std::vector inputs{
        random_normal({2, sizes[0], sizes[0], sizes[1]}, 0, 1, {.generator = &generator}),
        random_normal({3, 3, sizes[1], 40}, 0, 1, {.generator = &generator})};
    const Op op = [](Tensors x) { return conv2d(x[0], x[1], {.padding = 1}); };
    const std::vector<Tensor> got = with_gradients(op, inputs, cpu(), DType::float32);
    for (std::size_t i = 0; const Tensor& expected : with_gradients(op, inputs, cpu(), DType::float64))
      CHECK(all(abs(got[i++] - expected) <= 1e-4 * abs(expected) + 1e-6 * max(abs(expected))).item<bool>());
  }
}

TEST_CASE("thin products are right", "[fast-paths]") {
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

TEST_CASE("one sample through a small layer is right in each layout", "[fast-paths]") {
  for (const Dims& s : {Dims{1, 128}, Dims{3, 5}, Dims{32, 1}, Dims{33, 41}, Dims{18, 67}}) {
    for (const bool transposed : {false, true}) {
      check_paths({{1, s[0]}, transposed ? Shape{s[1], s[0]} : Shape{s[0], s[1]}, {s[1]}}, [=](Tensors x) {
        return matmul(x[0], x[1],
                      {.transpose_b = transposed, .bias = x[2], .activation = Activation::tanh()});
      });
    }
    // Filters as ops have them, and as layers do.
    check_paths({{1, 5, s[0]}, {2, s[0], s[1]}, {s[1]}},
                [](Tensors x) { return conv1d(x[0], x[1], {.dilations = 4, .bias = x[2]}); });
    check_paths({{1, 5, s[0]}, {s[1], s[0], 2}, {s[1]}},
                [](Tensors x) { return conv1d(x[0], transpose(x[1]), {.dilations = 4, .bias = x[2]}); });
  }
}

TEST_CASE("results that are streamed past the caches are those of their halves", "[fast-paths]") {
  const Tensor x = random_normal({2, 157, 159, 65});  // Just over 12 MiB, in rows that straddle cache lines.
  const Tensor ones = full({65}, 1);
  const Tensor filter = random_normal({1, 2, 1, 65});
  const std::vector<std::function<Tensor(const Tensor&)>> ops{
      [](const Tensor& t) { return t * t; },
      [](const Tensor& t) { return softmax(t); },
      [](const Tensor& t) { return tile(slice(t, {0}, {-1, -1, 3}), {1, 1, 53, 1}); },
      [](const Tensor& t) { return resize_nearest(slice(t, {0}, {-1, 9, 9, 64}), {158, 159}); },
      [&](const Tensor& t) { return batch_norm(t, ones, ones); },
      [&](const Tensor& t) { return conv2d(t, filter, {.padding = Padding::same(), .groups = 65}); },
      fuse([](const Tensor& t) { return t * t + t; })};
  const std::vector<Tensor> halves = split(x, 2);
  for (const auto& op : ops) {
    const std::vector<Tensor> whole = split(op(x), 2);
    CHECK(all(equal(whole[0], op(halves[0])) & equal(whole[1], op(halves[1]))).item<bool>());
  }
}

TEST_CASE("narrow rows are folded and transposed in every size", "[fast-paths]") {
  for (const Shape& shape : {Shape{2, 4111, 3}, Shape{3, 47, 17}, Shape{1, 300, 131}}) {
    check_paths({shape, {1}}, [](Tensors x) { return sum(x[0], 1) + max(x[0], 1) * x[1]; });
    const Tensor x = reshape(arange(shape.product()), shape);
    const Tensor view = transpose(x, {2, 0, 1});
    const Tensor expected = reshape(arange(shape[2]), {-1, 1, 1}) +
                            reshape(arange(shape[0] * shape[1]), {shape[0], -1}) * shape[2];
    CHECK_FINE(difference(contiguous(view), expected, exact));
    CHECK_FINE(difference(contiguous(transpose(expected, {1, 2, 0})), x, exact));
  }
}

TEST_CASE("exp and tanh are within three units in the last place", "[fast-paths]") {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor sizes = exp(linspace(-30, 4.46, 20000));
  const Tensor x = concat({sizes, -sizes, tensor({88.7F})});
  for (const std::string& set : cpu_instruction_sets()) {
    const Device device = make_cpu_device({.instruction_set = set});
    for (Tensor (*f)(Tensor) : std::initializer_list<Tensor (*)(Tensor)>{exp, tanh}) {
      const Tensor error = abs(f(x.to(device)).to(cpu()) / f(cast(x, DType::float64)) - 1);
      CHECK(max(error).item<double>() < 3 * std::numeric_limits<float>::epsilon());
    }
    const Tensor edges = tensor({0.F, 89.F, -200.F, infinity, -infinity, std::nanf("")}, {.device = device});
    CHECK_FINE(difference(exp(edges), {6}, {1, infinity, 0, infinity, 0, std::nan("")}, exact));
    CHECK_FINE(difference(tanh(edges), {6}, {0, 1, -1, 1, -1, std::nan("")}, exact));
  }
}

TEST_CASE("quotients and square roots are correctly rounded", "[fast-paths]") {
  // Double has over twice the digits, so rounding its result again gives the nearest float.
  const Tensor a = exp(linspace(-40, 40, 999));
  const Tensor b = linspace(1, 999, 999);
  const Tensor wide = cast(a, DType::float64);
  for (const std::string& set : cpu_instruction_sets()) {
    INFO(set);
    const Device device = make_cpu_device({.instruction_set = set});
    CHECK((values_of(a.to(device) / b.to(device)) == values_of(cast(wide / b, DType::float32))));
    CHECK((values_of(sqrt(a.to(device))) == values_of(cast(sqrt(wide), DType::float32))));
  }
}

TEST_CASE("a recurrence shares its batch among threads", "[fast-paths][threads]") {
  check_paths({{9, 53, 3 * 37}, {3 * 37, 37}, {53, 37}}, [](Tensors x) {
    return detail::recur({kernels::Recurrence::Cell::gru}, x[0], x[1], {}, x[2], x[2])[0];
  });
}

}  // namespace
}  // namespace reel::test
