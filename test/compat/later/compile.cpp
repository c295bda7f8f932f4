#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(compile) {
  using compat::has, reel::Tensor, reel::tensor;
  auto twice = [](const Tensor& x) { return x * 2; };
  const reel::Compiled<decltype(twice)> f = reel::compile(twice, reel::CompileOptions{.max_traces = 2});
  EXPECT(has(f(tensor({1.F, 2.F})), {2, 4}));
  EXPECT(has(reel::grad(f)(tensor({1.F})), {2}));
  const auto [a, b] = reel::compile([](const Tensor& x, const Tensor& y) { return std::pair(x + y, x - y); })(
      tensor({3.F}), tensor({1.F}));
  EXPECT(has(a, {4}) && has(b, {2}));
  const auto list = reel::compile([](const std::vector<Tensor>& x) { return std::vector{-x[0]}; });
  EXPECT(has(list(std::vector{a})[0], {-4}));
  EXPECT(reel::make_cpu_device({.weight_cache_bytes = 1 << 20}).memory().weight_cache_bytes == 0);
}

COMPAT_CALLS(masked_attention) {
  using compat::has, reel::tensor;
  reel::Generator generator(1);
  const reel::Tensor y =
      attention(reel::ones({2, 1, 1}), reel::ones({1, 3, 1}), tensor({{{1.F}, {2.F}, {4.F}}}),
                {.causal = true,
                 .mask = tensor({false, true, true}),
                 .dropout = 0,
                 .causal_offset = 1,
                 .grouped_heads = true,
                 .generator = &generator});
  EXPECT(has(y, {2, 2}));
}

COMPAT_CALLS(streaming_and_paired_layers) {
  namespace nn = reel::nn;
  const nn::CausalConv1d causal(2, 2, 3, nn::CausalConvOptions{.dilation = 2, .groups = 1, .bias = false});
  const reel::Tensor x = reel::zeros({1, 2, 2});
  const nn::CausalConvResult first = causal(x, reel::Tensor());
  EXPECT(causal(x, first.history).y.shape() == causal(x).shape());
  const reel::Activation sigmoid = reel::Activation::sigmoid();
  EXPECT(compat::has(causal.conv.activated(reel::zeros({1, 5, 2}), nn::inference, sigmoid), {0.5, 0.5}));
  EXPECT(compat::has(nn::Linear(2, 1, {.bias = false}).activated(x, nn::inference, sigmoid), {0.5, 0.5}));
  EXPECT(nn::Conv2d(2, 3, 1).activated(reel::zeros({1, 1, 1, 2}), nn::inference, sigmoid).size() == 3);
  EXPECT(nn::Conv3d(2, 3, 1).activated(reel::zeros({1, 1, 1, 1, 2}), nn::inference, sigmoid).size() == 3);
  EXPECT(nn::BatchNorm(2).activated(x, nn::training, sigmoid).shape() ==
         nn::GroupNorm(1, 2).activated(x, nn::inference, sigmoid).shape());
}

}  // namespace
