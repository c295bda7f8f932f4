// Convolutions, pools, and the other kernels that layers are made of.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <reel/gradient_tape.hpp>
#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

DataFormat format(const Request& r) {
  return r("dataFormat").text().starts_with("NC") ? DataFormat::channels_first : DataFormat::channels_last;
}

Padding padding(const Request& r) {
  const Attribute pad = r("pad");
  if (pad.is_text()) return pad.text() == "same" ? Padding::same() : Padding::valid();
  if (!pad.is_list()) return pad.integer();
  // The pairs of the batch and the channels are left out.
  const std::vector<Attribute> pairs = pad.items();
  const std::size_t first = format(r) == DataFormat::channels_first ? 2 : 1;
  Dims before;
  Dims after;
  for (std::size_t i = first; i + 2 < first + pairs.size(); ++i) {
    before.push_back(pairs[i].dims()[0]);
    after.push_back(pairs[i].dims()[1]);
  }
  return Padding::asymmetric(before, after);
}

Rounding rounding(const Request& r) {
  const std::string mode = r("dimRoundingMode").text("floor");
  if (mode == "ceil") return Rounding::ceil;
  return mode == "round" ? Rounding::nearest : Rounding::floor;
}

Activation activation(const Request& r) {
  const std::map<std::string, Activation> known{
      {"linear", {}},
      {"relu", Activation::relu()},
      {"relu6", Activation::relu6()},
      {"elu", Activation::elu()},
      {"sigmoid", Activation::sigmoid()},
      {"leakyrelu", Activation::leaky_relu(r("leakyreluAlpha").number(0.2))},
      {"prelu", Activation::prelu(r["preluActivationWeights"])}};
  return known.at(r("activation").text("linear"));
}

ConvOptions conv_options(const Request& r, std::int64_t groups = 1) {
  return {r("strides").dims(), padding(r), r("dilations").dims(1), groups, r["bias"],
          rounding(r),         format(r),  activation(r)};
}

PoolOptions pool_options(const Request& r) {
  return {r("strides").dims(), padding(r), r("dilations").dims(1), rounding(r), format(r)};
}

/// What `dy` gives `x` through `op`.
Tensor backward(const Request& r, const Tensor& x, const std::function<Tensor(const Tensor&)>& op) {
  GradientTape tape;
  const Tensor source = identity(x);
  tape.watch(source);
  return tape.gradients(op(source), std::vector{source}, {r["dy"], Unconnected::zeros})[0];
}

Tensor input_gradient(const Request& r) {
  return conv_grad_input(r["dy"], r["filter"], r("inputShape").dims(), conv_options(r));
}
Tensor filter_gradient(const Request& r) {
  return conv_grad_filter(r["x"], r["dy"], r("filterShape").dims(), conv_options(r));
}

/// A depthwise filter's shape as that of a convolution with a group for each channel.
Shape grouped(const Shape& filter) { return {filter[0], filter[1], 1, filter[2] * filter[3]}; }

REEL_REPLAY(Conv2D) { return {conv2d(r["x"], r["filter"], conv_options(r))}; }
REEL_REPLAY(FusedConv2D) { return replay_Conv2D(r); }
REEL_REPLAY(Conv2DBackpropFilter) { return {filter_gradient(r)}; }
REEL_REPLAY(Conv2DBackpropInput) { return {input_gradient(r)}; }
REEL_REPLAY(Conv3D) { return {conv3d(r["x"], r["filter"], conv_options(r))}; }
REEL_REPLAY(Conv3DBackpropFilterV2) { return {filter_gradient(r)}; }
REEL_REPLAY(Conv3DBackpropInputV2) { return {input_gradient(r)}; }
REEL_REPLAY(DepthwiseConv2dNative) { return {depthwise_conv2d(r["x"], r["filter"], conv_options(r))}; }
REEL_REPLAY(FusedDepthwiseConv2D) { return replay_DepthwiseConv2dNative(r); }

REEL_REPLAY(DepthwiseConv2dNativeBackpropFilter) {
  const Shape filter = r("filterShape").dims();
  return {reshape(conv_grad_filter(r["x"], r["dy"], grouped(filter), conv_options(r, filter[2])), filter)};
}

REEL_REPLAY(DepthwiseConv2dNativeBackpropInput) {
  const Tensor filter = r["filter"];
  return {conv_grad_input(r["dy"], reshape(filter, grouped(filter.shape())), r("inputShape").dims(),
                          conv_options(r, filter.shape(2)))};
}

// The kernel's name begins with an underscore, which `REEL_REPLAY` would turn into a reserved identifier.
std::vector<Tensor> fused_matmul(const Request& r) {
  return {matmul(r["a"], r["b"], {r("transposeA").flag(), r("transposeB").flag(), r["bias"], activation(r)})};
}
const Registrar fused_matmul_registrar("_FusedMatMul", fused_matmul);  // NOLINT(cert-err58-cpp)

using PoolOp = Tensor (*)(const Tensor&, const Dims&, const PoolOptions&);

Tensor pool(const Request& r, PoolOp op, const Tensor& x) {
  return op(x, r("filterSize").dims(), pool_options(r));
}

Tensor pool_gradient(const Request& r, PoolOp op) {
  return backward(r, r["input"], [&](const Tensor& x) { return pool(r, op, x); });
}

REEL_REPLAY(AvgPool) { return {pool(r, avg_pool2d, r["x"])}; }
REEL_REPLAY(AvgPool3D) { return {pool(r, avg_pool3d, r["x"])}; }
REEL_REPLAY(MaxPool) { return {pool(r, max_pool2d, r["x"])}; }
REEL_REPLAY(MaxPool3D) { return {pool(r, max_pool3d, r["x"])}; }
REEL_REPLAY(AvgPoolGrad) { return {pool_gradient(r, avg_pool2d)}; }
REEL_REPLAY(AvgPool3DGrad) { return {pool_gradient(r, avg_pool3d)}; }
REEL_REPLAY(MaxPoolGrad) { return {pool_gradient(r, max_pool2d)}; }
REEL_REPLAY(MaxPool3DGrad) { return {pool_gradient(r, max_pool3d)}; }

REEL_REPLAY(MaxPoolWithArgmax) {
  const ArgmaxScope scope = r("includeBatchInIndex").flag() ? ArgmaxScope::batch : ArgmaxScope::image;
  const MaxPoolResult result = max_pool2d_with_argmax(r["x"], r("filterSize").dims(), pool_options(r), scope);
  return {result.values, result.indices};
}

Tensor dilation(const Request& r, const Tensor& x, const Tensor& filter) {
  return dilation2d(x, filter, {r("strides").dims(), padding(r), r("dilations").dims(1)});
}

REEL_REPLAY(Dilation2D) { return {dilation(r, r["x"], r["filter"])}; }

REEL_REPLAY(Dilation2DBackpropFilter) {
  return {backward(r, r["filter"], [&](const Tensor& filter) { return dilation(r, r["x"], filter); })};
}

REEL_REPLAY(Dilation2DBackpropInput) {
  return {backward(r, r["x"], [&](const Tensor& x) { return dilation(r, x, r["filter"]); })};
}

Tensor local_response(const Request& r, const Tensor& x) {
  return local_response_normalization(
      x, {r("depthRadius").integer(5), r("bias").number(1), r("alpha").number(1), r("beta").number(0.5)});
}

REEL_REPLAY(LRN) { return {local_response(r, r["x"])}; }

REEL_REPLAY(LRNGrad) {
  return {backward(r, r["x"], [&](const Tensor& x) { return local_response(r, x); })};
}

REEL_REPLAY(Softmax) { return {softmax(r["logits"], r("dim").axis(-1))}; }
REEL_REPLAY(LogSoftmax) { return {log_softmax(r["logits"], r("axis").axis(-1))}; }

}  // namespace
}  // namespace reel::replay
