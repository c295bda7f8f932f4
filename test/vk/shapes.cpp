// The paths that only large or odd shapes reach, against the CPU: tiles, split depths and folds of several
// passes, both as a GPU and as a software driver would run them.

#include <algorithm>
#include <cmath>
#include <limits>

#include <reel/kernels/gather.hpp>

#include "plans.hpp"
#include "support.hpp"
#include "support/system.hpp"

namespace reel::test {
namespace {

std::vector<Device> both_styles() {
  return {tuned({.cooperative = false}, {.packed = true}), tuned({.cooperative = true}, {.packed = true})};
}

TEST_CASE("Matmul in every tile and layout", "[vulkan][long]") {
  const Op product = [](Operands t) { return matmul(t[0], t[1], {.bias = t[2]}); };
  for (const Device& device : both_styles()) {
    for (const Dims& s :
         {Dims{36, 20, 44}, Dims{67, 13, 35}, Dims{130, 12, 9001}, Dims{1, 70, 300}, Dims{70, 1, 70000}})
      check_against_cpu(device, {noise({s[0], s[2]}), noise({s[2], s[1]}, 1), noise({s[1]}, 2)}, product,
                        s[2] < 1000 ? 2 : 0);
    check_against_cpu(device, {noise({2052, 20}), noise({20, 1028}, 1), noise({1028}, 2)}, product);
    check_against_cpu(device, {noise({2049, 5}), noise({5, 513}, 1), noise({513}, 2)}, product);
    check_against_cpu(device, {noise({3, 1, 20, 24}), noise({2, 24, 12}, 1)},
                      [](Operands t) { return matmul(flip(t[0], -1), t[1]); });
    check_against_cpu(
        device, {whole_noise({9, 33}, -999, 999), whole_noise({33, 21}, -999, 999), whole_noise({21}, 0, 9)},
        product);
    check_against_cpu(device, {noise({40, 0}), noise({0, 40}), noise({40})}, product);
  }
}

TEST_CASE("Each tile of a GPU reads operands in each layout, aligned or not", "[vulkan][long]") {
  int layout = 0;
  for (const int tile : {16384, 8192, 4096, 2048}) {
    const Device device =
        tuned({.cooperative = true},
              {.packed = true, .launch_sizes = "units=1,tiles=1,tile=" + std::to_string(tile)});
    for (const Dims& s : {Dims{132, 136, 40}, Dims{131, 133, 37}}) {
      const MatmulOptions options{.transpose_a = (layout & 1) != 0, .transpose_b = (layout & 2) != 0};
      layout += s[0] % 2 == 0 ? 2 : 1;
      const Tensor a = noise(options.transpose_a ? Shape{s[2], s[0]} : Shape{s[0], s[2]});
      const Tensor b = noise(options.transpose_b ? Shape{s[1], s[2]} : Shape{s[2], s[1]}, 1);
      check_against_cpu(device, {a, b}, [=](Operands t) { return matmul(t[0], t[1], options); });
    }
  }
  // What a tile reads again at an edge counts once, even if it is infinite.
  const Tensor a =
      concat({ones({40, 5}), full({40, 1}, std::numeric_limits<double>::infinity()), ones({40, 3})}, 1);
  check_against_cpu(both_styles()[1], {a, ones({9, 41})}, [](Operands t) { return matmul(t[0], t[1]); });
}

TEST_CASE("A compiled residual block is a dispatch for each convolution", "[vulkan]") {
  for (const Device& device : both_styles()) {
    const DeviceScope scope(device);
    const nn::Sequential first(nn::Conv2d(8, 8, 3, {.padding = 1}), nn::BatchNorm(8), nn::Relu());
    const nn::Sequential second(nn::Conv2d(8, 8, 3, {.padding = 1, .groups = 8}), nn::BatchNorm(8));
    for (const Variable& w : first.parameters()) w.assign(w + 0.1 * random_normal(w.shape()));
    for (const Variable& w : second.parameters()) w.assign(w + 0.1 * random_normal(w.shape()));
    const auto block = [&](const Tensor& x) { return relu(second(first(x)) + x); };
    const auto compiled = compile(block);
    const Tensor x = random_normal({2, 6, 5, 8});
    for (int i = 0; i < 2; ++i) CHECK_FINE(difference(compiled(x), block(x)));
    const std::int64_t before = device.stats().dispatches;
    compiled(x);
    CHECK(device.stats().dispatches == before + 2);

    // With a split depth; thin; and a program of another form.
    for (const Dims& s : {Dims{30, 12, 5001}, Dims{1, 70, 30}}) {
      const std::vector inputs{noise({s[0], s[2]}).to(device), noise({s[2], s[1]}, 1).to(device),
                               noise({s[1]}, 2).to(device), noise({s[0], s[1]}, 3).to(device)};
      for (const Op& f : {Op([](Operands t) { return relu(matmul(t[0], t[1]) * t[2] + t[2] + t[3]); }),
                          Op([](Operands t) { return (matmul(t[0], t[1]) + t[3]) * t[2]; })})
        CHECK_FINE(difference(compile(f)(inputs), f(inputs)));
    }
  }
}

TEST_CASE("Convolution and its gradients in tiles", "[vulkan]") {
  const auto convolve = [](const ConvOptions& options) -> Op {
    return [options](Operands t) { return (t[0].rank() == 5 ? conv3d : conv2d)(t[0], t[1], options); };
  };
  for (const Device& device : both_styles()) {
    check_against_cpu(device, {noise({2, 19, 17, 8}), noise({3, 3, 8, 20}, 1)},
                      convolve({.padding = Padding::same()}), 2);
    check_against_cpu(
        device, {noise({2, 13, 14, 10}), noise({3, 2, 5, 14}, 1)},
        convolve({.strides = {2, 3}, .padding = Padding::same(), .dilations = {2, 1}, .groups = 2}), 2);
    check_against_cpu(device, {noise({1, 5, 6, 7, 4}), noise({2, 3, 2, 4, 8}, 1)},
                      convolve({.strides = {1, 2, 1}, .padding = Padding::same()}), 2);
    check_against_cpu(device, {noise({3, 20, 20, 6}), noise({3, 3, 1, 12}, 1)}, convolve({.groups = 6}), 2);
  }
}

TEST_CASE("The input gradient of a convolution under each mix of stride and dilation", "[vulkan][long]") {
  const auto input_gradient = [](const ConvOptions& options) {
    return gradient_of([options](Operands t) { return conv2d(t[0], t[1], options); }, 0);
  };
  for (const Device& device : both_styles()) {
    // One input channel is a dot product for each pixel, and more are tiles.
    for (const std::int64_t channels : {1, 5, 8}) {
      for (const Dims& s :
           {Dims{1, 2, 1, 0}, Dims{3, 2, 1, 1}, Dims{4, 2, 1, 3}, Dims{2, 5, 1, 0}, Dims{3, 2, 2, 2},
            Dims{3, 2, 3, 4}, Dims{4, 3, 2, 1}, Dims{4, 6, 4, 5}, Dims{3, 40, 1, 1}}) {
        INFO(channels << " channels; size, stride, dilation and padding " << s);
        check_against_cpu(device, {noise({2, 17, 14, channels}), noise({s[0], s[0], channels, 12}, 1)},
                          input_gradient({.strides = s[1], .padding = s[3], .dilations = s[2]}));
      }
    }
    // Deep enough to be split into parts, of which some phases leave the last empty.
    check_against_cpu(device, {noise({1, 7, 6, 8}), noise({3, 3, 8, 300}, 1)},
                      input_gradient({.strides = 2, .padding = 1}));
  }
}

TEST_CASE("Products apply their activation in the same dispatch", "[vulkan]") {
  for (const Device& device : both_styles()) {
    for (const Activation& activation : {Activation::relu(), Activation::relu6(), Activation::leaky_relu(0.1),
                                         Activation::elu(), Activation::sigmoid(), Activation::tanh()}) {
      const Op product = [&](Operands t) {
        return matmul(t[0], t[1], {.bias = t[2], .activation = activation});
      };
      const std::vector inputs{noise({36, 44}), noise({44, 20}, 1), noise({20}, 2)};
      check_against_cpu(device, inputs, product, 1);
      const std::vector moved{inputs[0].to(device), inputs[1].to(device), inputs[2].to(device)};
      const std::int64_t before = device.stats().dispatches;
      product(moved);
      CHECK(device.stats().dispatches == before + 1);
    }
    // Thin, with a split depth, and as convolutions.
    const Activation relu = Activation::relu();
    for (const Dims& s : {Dims{1, 70, 300}, Dims{30, 13, 9001}}) {
      check_against_cpu(device, {noise({s[0], s[2]}), noise({s[2], s[1]}, 1), noise({s[1]}, 2)},
                        [&](Operands t) { return matmul(t[0], t[1], {.bias = t[2], .activation = relu}); });
    }
    for (const std::int64_t groups : {1, 8}) {
      check_against_cpu(device, {noise({2, 9, 7, 8}), noise({3, 3, 8 / groups, 8}, 1), noise({8}, 2)},
                        [&](Operands t) {
                          return conv2d(t[0], t[1], {.groups = groups, .bias = t[2], .activation = relu});
                        });
    }
  }
}

TEST_CASE("Attention in tiles, wide and long, keeps no scores", "[vulkan][long]") {
  // The gradient keeps a copy of dq for each group that it takes to fill the device.
  const Device device = make_vulkan_device({.launch_sizes = "units=2"});
  for (const bool causal : {false, true}) {
    const Op op = [=](Operands t) { return attention(t[0], t[1], t[2], {.causal = causal}); };
    check_against_cpu(device, {noise({2, 70, 37}), noise({2, 45, 37}, 1), noise({2, 45, 150}, 2)}, op, 3);
    // Each of these takes more than one sweep, of the keys or of the queries.
    check_against_cpu(device, {noise({3, 5}), noise({17000, 5}, 1), noise({17000, 4}, 2)}, op, 1);
    check_against_cpu(device, {noise({17000, 5}), noise({3, 5}, 1), noise({3, 4}, 2)}, op, 3);
  }
  check_against_cpu(device, {noise({4, 8}) * 300, noise({40, 8}, 1), noise({40, 8}, 2)},
                    [](Operands t) { return attention(t[0], t[1], t[2]); });

  const Tensor x = noise({512, 4}).to(device);
  device.reset_peak_memory();
  const std::int64_t before = device.memory().live_bytes;
  grad([](const Tensor& q) { return sum(attention(q, q, q)); })(x);
  CHECK(device.memory().peak_bytes - before < 512 * 512 * 4 / 8);
}

TEST_CASE("Attention shares out the keys, and its gradient keeps copies of dq", "[vulkan][long]") {
  const Op op = [](Operands t) {
    seed(5);
    return attention(t[0], t[1], t[2],
                     {.causal = true, .dropout = 0.25, .causal_offset = t[1].shape(1) - t[0].shape(1)});
  };
  const Device device =
      tuned({.cooperative = true}, {.launch_sizes = "units=2,attention_tiles=3,attention_rows=64"});
  check_against_cpu(device, {noise({2, 150, 40}), noise({2, 301, 40}, 1), noise({2, 301, 72}, 2)}, op, 3);
  const std::vector one_query{noise({2, 1, 8}), noise({2, 700, 8}, 1), noise({2, 700, 8}, 2)};
  check_against_cpu(device, one_query, op, 3);
  const vk::Traits large{.max_binding_bytes = 1 << 30,
                         .sizes = vk::launch_sizes({.vendor = 0x10de, .units = 132})};
  CHECK(
      vk::plan_attention({.heads = 12, .queries = 1, .keys = 4096, .depth = 64, .width = 64}, large).parts ==
      32);
}

TEST_CASE("Quotients are the CPU's, even where a device divides by the reciprocal", "[vulkan]") {
  const Device device = vk::make_device({}, {.gpu_arithmetic = true});
  const Tensor counts = arange(1.F, 3001.F);
  const Tensor wide = noise({3000}) * exp(noise({3000}, 1) * 12);
  const Op quotient = [](Operands t) { return t[0] / t[1]; };
  CHECK_FINE(against_cpu(device, {3 * counts, counts}, quotient, exact));
  CHECK_FINE(against_cpu(device, {wide, flip(wide, 0)}, quotient, exact));
  CHECK_FINE(against_cpu(device, {wide}, [](Operands t) { return reciprocal(t[0]); }, exact));
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor edges = tensor({0.F, -0.F, 1.F, 3e38F, -2e38F, 7e-37F, 3e-25F, infinity, std::nanf("")});
  CHECK_FINE(against_cpu(device, {reshape(edges, {-1, 1}), edges}, quotient, exact));
  CHECK(mean(ones({41}, {.device = device})).item<float>() == 1);
  CHECK(avg_pool2d(ones({1, 1, 41, 1}, {.device = device}), {1, 41}).item<float>() == 1);

  // The mode does what it says to a software driver.
  if (std::ranges::any_of(vulkan_devices(), &VulkanDeviceInfo::is_gpu)) return;
  const Tensor x = noise({100});
  CHECK_FALSE(
      difference(tanh(x.to(device)).to(cpu()), tanh(x.to(vk::make_device({}, {}))).to(cpu()), exact).empty());
  CHECK((tensor(1e-30F, {.device = device}) * 1e-10).item<float>() == 0);
}

TEST_CASE("Subgroup operations change no bit of a fold", "[vulkan]") {
  const auto compute = [](bool fast_paths) {
    const Tensor x = noise({37, 900}).to(tuned({.cooperative = true}, {.fast_paths = fast_paths}));
    return concat({sum(x, 1), sum(x, 0), cast(argmax(x, 1), DType::float32), flatten(layer_norm(x)),
                   flatten(softmax(x)), sum(reshape(x, {-1, 2}), 0)})
        .to(cpu());
  };
  CHECK_FINE(difference(compute(true), compute(false), exact));
}

TEST_CASE("Shapes that depend on the data count as fallbacks", "[vulkan]") {
  const Device device = make_vulkan_device();
  const Tensor x = tensor({0, 3, 0, 1}, {.device = device});
  argwhere(x);
  CHECK(device.stats().fallbacks == 1);
  device.set_strict(true);
  CHECK_REFUSED(DeviceError, "argwhere: the result's shape depends on values", argwhere(x));
}

TEST_CASE("Folds of several passes", "[vulkan][long]") {
  for (const Device& device : both_styles()) {
    for (const Shape& shape : {Shape{3, 300001}, Shape{70001, 5}, Shape{130, 67}}) {
      const std::vector x{noise(shape) + 3};
      for (const int axis : {0, 1}) {
        check_against_cpu(device, x, [=](Operands t) { return mean(t[0], axis) + min(t[0], axis); });
        check_against_cpu(device, x,
                          [=](Operands t) { return argmax(round(t[0]), axis) - argmin(round(t[0]), axis); });
        check_against_cpu(device, {whole_noise(shape, -5, 6)},
                          [=](Operands t) { return cumsum(t[0], axis, {.reverse = true}); });
      }
      check_against_cpu(device, x, [](Operands t) { return log_softmax(t[0]); }, 1);
      check_against_cpu(
          device, {x[0], whole_noise({shape[0]}, 0, 5)},
          [](Operands t) { return sparse_softmax_cross_entropy(t[0], t[1]); }, 1);
    }
    check_against_cpu(
        device, {noise({40000, 8}) + 100, noise({8})},
        [](Operands t) { return batch_norm_training(t[0], {.scale = t[1]}).y; }, 2);
    check_against_cpu(
        device, {1 + noise({2, 5000}) / 100},
        [](Operands t) { return cumprod(t[0], 1, {.exclusive = true}); }, 1);
    const std::vector image{noise({1, 300, 300, 2})};
    check_against_cpu(
        device, image, [](Operands t) { return max_pool2d(t[0], 300) + avg_pool2d(t[0], 300); }, 1);
    for (const PoolOptions& options :
         {PoolOptions{.strides = {2, 3}, .padding = Padding::same()},
          PoolOptions{.strides = 1, .padding = Padding::same(), .dilations = {2, 3}}}) {
      check_against_cpu(
          device, {noise({2, 11, 13, 3})},
          [=](Operands t) { return max_pool2d(t[0], {3, 4}, options) + avg_pool2d(t[0], {3, 4}, options); },
          1);
    }
    check_against_cpu(
        device, {noise({1, 1, 2, 1})}, [](Operands t) { return resize_nearest(t[0], {400, 401}); }, 1);
    check_against_cpu(
        device, {noise({1, 1, 50000, 1})},
        [](Operands t) { return resize_nearest(t[0], {1, 70001}, {.half_pixel_centers = true}); }, 1);
  }
}

TEST_CASE("Scatter with few, many and crowded indices", "[vulkan]") {
  const Device device = make_vulkan_device();
  const Op pick = [](Operands t) { return gather(t[0], t[1], {.axis = 2, .batch_dims = 1}); };
  for (const Dims& s : {Dims{5, 0}, Dims{5, 1}, Dims{700, 65}, Dims{3, 1100}, Dims{1, 70001}})
    check_against_cpu(device, {noise({2, 3, s[0], 4}), whole_noise({2, s[1]}, 0, static_cast<int>(s[0]))},
                      pick, 1);
  check_against_cpu(device, {whole_noise({900, 3}, -9, 9), cast(whole_noise({900}, -2, 7, 1), DType::int64)},
                    [](Operands t) {
                      return run(
                          kernels::ScatterAdd{{.table = {7, 3}, .indices = {900}, .skip_negative = true}},
                          t[0], t[1]);
                    });
}

TEST_CASE("Every dtype moves through views and casts", "[vulkan]") {
  const Device device = make_vulkan_device();
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor edges = tensor({0.F, -0.F, 1.5F, -2.5F, 255.9F, 256.F, 2049.F, 65520.F, 3e-6F, 2147483648.F,
                               -3e9F, 1e18F, -1e19F, infinity, -infinity, std::nanf("")});
  const Tensor wide =
      tensor<std::int64_t>({-1, 16777217, 16777219, 0x100000100000001, -0x7fffff8000000001, 0x1000000ff});
  const auto dtypes = {DType::boolean, DType::uint8,    DType::int32,   DType::int64,
                       DType::float16, DType::bfloat16, DType::float32, DType::complex64};
  for (const DType from : dtypes) {
    INFO("from " << from);
    const std::vector x{cast(whole_noise({5, 7, 3}, 0, 3), from)};
    CHECK_FINE(
        against_cpu(device, x, [](Operands t) { return tile(flip(transpose(t[0]), 1), {1, 2, 3}); }, exact));
    CHECK_FINE(
        against_cpu(device, x, [](Operands t) { return concat({t[0], flip(t[0], 0), t[0]}, 2); }, exact));
    for (const DType to : dtypes) {
      INFO("to " << to);
      CHECK_FINE(against_cpu(
          device, {concat({cast(edges, from), cast(wide, from)})}, [=](Operands t) { return cast(t[0], to); },
          exact));
    }
  }
}

TEST_CASE("Real functions are accurate over the whole range of floats", "[vulkan][long]") {
  const Device device = make_vulkan_device();
  const float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> values{0,       1,       -1,          infinity, -infinity, std::nanf(""),
                            1.0001F, 0.9999F, 3.14159274F, 88.5F,    -70};
  for (int i = -700; i <= 700; ++i)
    values.push_back((i % 2 == 0 ? 1.F : -1.F) * std::pow(1.1F, static_cast<float>(i)));
  const Tensor x = tensor(values);
  using Function = Tensor (*)(Tensor);
  int index = 0;
  for (const Function f : std::initializer_list<Function>{sqrt,  exp,   expm1, log,  log1p,   sin,     cos,
                                                          tan,   asin,  acos,  atan, sinh,    cosh,    tanh,
                                                          asinh, acosh, atanh, erf,  sigmoid, softplus}) {
    const std::vector<float> got = f(x.to(device)).to_vector<float>();
    const std::vector<float> expected = f(cast(x, DType::float64)).to_vector<float>();
    std::vector<float> wrong;
    // The reference comes from the C library, and MinGW's reduces an angle with only 66 bits of pi.
    const bool limits_angles =
        on_windows && (f == static_cast<Function>(sin) || f == static_cast<Function>(cos));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (limits_angles && std::abs(values[i]) > 1e12F) continue;
      const bool same = std::isfinite(expected[i])
                            ? std::abs(got[i] - expected[i]) <= 1e-5F * std::abs(expected[i]) + 1e-37F
                        : std::isnan(expected[i]) ? std::isnan(got[i])
                                                  : got[i] == expected[i];
      if (!same) wrong.push_back(values[i]);
    }
    INFO("function " << index++);
    CHECK(wrong == std::vector<float>());
  }
}

TEST_CASE("Packed and plain shaders give the same bits", "[vulkan]") {
  const auto compute = [](bool packed) {
    const DeviceScope scope(make_vulkan_device({.packed = packed}));
    const Tensor x = random_normal({40, 24});
    const Tensor row = random_uniform({1, 24});
    return matmul(softmax(batch_norm(x, row, row, {.scale = row, .offset = row})), gelu(x),
                  {.transpose_b = true})
        .to(cpu());
  };
  seed(1);
  const Tensor packed = compute(true);
  seed(1);
  CHECK_FINE(difference(compute(false), packed, exact));
}

TEST_CASE("Random streams are the CPU's", "[vulkan]") {
  const Device device = make_vulkan_device();
  using Draw = Tensor (*)(const Shape&, double, double, const RandomOptions&);
  for (const auto draw : std::initializer_list<Draw>{random_uniform, random_normal}) {
    CHECK_FINE(against_cpu(device, {}, [=](Operands /*none*/) {
      Generator generator(0x123456789abcdef, 0x500000007);
      return draw({1001}, -1, 2, {.generator = &generator});
    }));
  }
}

}  // namespace
}  // namespace reel::test
