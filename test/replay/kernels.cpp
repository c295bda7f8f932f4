// Which node stands for a kernel of TensorFlow.js. A kernel takes as attributes much of what a node takes as
// inputs, and names its inputs where a node orders them. A row only says where each goes: the importer
// computes.

#include "kernels.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

#include <reel/ops/view.hpp>

#include "../../io/tfjs/definition.hpp"
#include "node.hpp"
#include "window.hpp"

namespace reel::replay {
namespace {

/// A row's function: the `op`, `inputs` and perhaps `changes` of `run_node`, from the request `r`.
#define REEL_NODE(...) [](const Request& r) { return run_node(r, __VA_ARGS__); }

/// The inputs whose order is plain: a list, a single one, or `a` and `b`.
Tensors operands(const Request& r) {
  if (r.inputs.size() == 1) return {r.inputs.begin()->second};
  if (r.inputs.size() == 2 && r.inputs.contains("a")) return {r["a"], r["b"]};
  Tensors list = r.list();
  if (list.size() != r.inputs.size()) throw io::Unsupported{r.kernel};
  return list;
}

Tensors joined(Tensors front, const Tensors& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// Some ops have more outputs than their kernels.
Tensors first(std::size_t count, Tensors outputs) {
  outputs.resize(count);
  return outputs;
}

Tensor pairs(const Json& list) { return reshape(integers(list), {std::ssize(list), 2}); }

Json all_axes(const Tensor& x) {
  Json axes = Json::array();
  for (int axis = 0; axis < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

Json sizes_of(const Tensor& x) { return Json::array_t(x.shape().begin(), x.shape().end()); }

/// The height and width of images.
Tensor image_size(const Tensor& images) { return integers({images.shape(-3), images.shape(-2)}); }

Tensors over_axes(const Request& r, const std::string& op, const std::string& attribute) {
  return run_node(r, op, {r["x"], integers(r(attribute, all_axes(r["x"])))});
}

Tensors reduction(const Request& r) { return over_axes(r, r.kernel, "axis"); }

Tensors along_axis(const Request& r) { return run_node(r, r.kernel, {r["x"], integers(r("axis", 0))}); }

/// TensorFlow's op works along the last axis only.
Tensors along_last_axis(const Request& r, int axis) {
  return {moveaxis(run_node(r, r.kernel, {moveaxis(r["logits"], axis, -1)})[0], -1, axis)};
}

Tensors transposition(const Request& r) {
  const Json axes = all_axes(r["x"]);
  return run_node(r, "Transpose", {r["x"], integers(r("perm", Json::array_t(axes.rbegin(), axes.rend())))});
}

Tensors splitting(const Request& r) {
  const Json parts = r("numOrSizeSplits");
  const Tensor axis = integers(r("axis", 0));
  if (parts.is_array()) return run_node(r, "SplitV", {r["x"], integers(parts), axis});
  return run_node(r, "Split", {axis, r["x"]}, {{"num_split", parts}});
}

/// TensorFlow wants an end and a stride for each entry of `begin`.
Tensors strided_slice(const Request& r) {
  const Json begin = r("begin");
  Json::array_t end = r("end");
  Json::array_t strides = r("strides", Json::array());
  std::int64_t end_mask = r("endMask", 0);
  for (std::size_t i = end.size(); i < begin.size(); ++i) end_mask |= std::int64_t{1} << i;
  end.resize(begin.size(), 0);
  strides.resize(begin.size(), 1);
  return run_node(r, "StridedSlice", {r["x"], integers(begin), integers(end), integers(strides)},
                  {{"endMask", end_mask}});
}

Tensors filled(const Request& r) {
  const std::string dtype = r("dtype", "float32");
  return run_node(r, "Fill", {integers(r("shape")), constant(r("value"), dtype_named(dtype))},
                  {{"T", data_type(dtype)}});
}

Tensors batch_normalization(const Request& r) {
  return first(1, run_node(r, "FusedBatchNormV3", {r["x"], r["scale"], r["offset"], r["mean"], r["variance"]},
                           {{"epsilon", r("varianceEpsilon", 0.001)}}));
}

/// A product of two `inputs`, and then the bias and the activation that the request has.
Tensors fused(const Request& r, const std::string& op, Tensors inputs, Json changes) {
  Json steps = Json::array();
  if (r["bias"].defined()) {
    steps.push_back("BiasAdd");
    inputs.push_back(r["bias"]);
  }
  const Json activation = r("activation", "linear");
  if (activation != "linear") steps.push_back(activation);
  if (activation == "prelu") inputs.push_back(r["preluActivationWeights"]);
  changes["fused_ops"] = steps;
  return run_node(r, op, std::move(inputs), changes);
}

Tensors fused_convolution(const Request& r, const std::string& op) {
  return fused(r, op, {r["x"], r["filter"]}, window_attributes(r));
}

Tensors windowed(const Request& r, Tensors inputs) {
  return run_node(r, r.kernel, std::move(inputs), window_attributes(r));
}

Tensors convolution(const Request& r) { return windowed(r, {r["x"], r["filter"]}); }
Tensors input_grad(const Request& r) {
  return windowed(r, {integers(r("inputShape")), r["filter"], r["dy"]});
}
Tensors filter_grad(const Request& r) { return windowed(r, {r["x"], integers(r("filterShape")), r["dy"]}); }
Tensors dilation_grad(const Request& r) { return windowed(r, {r["x"], r["filter"], r["dy"]}); }
Tensors pool(const Request& r) { return windowed(r, {r["x"]}); }
Tensors max_pool_grad(const Request& r) { return windowed(r, {r["input"], r["output"], r["dy"]}); }
Tensors avg_pool_grad(const Request& r) { return windowed(r, {integers(sizes_of(r["input"])), r["dy"]}); }

Tensors resizing(const Request& r) { return run_node(r, r.kernel, {r["images"], integers(r("size"))}); }

Tensors transform(const Request& r) {
  const Json size = r("outputShape", nullptr);
  return run_node(r, "ImageProjectiveTransformV3",
                  {r["image"], r["transforms"], size.is_null() ? image_size(r["image"]) : integers(size),
                   constant(r("fillValue", 0), DType::float32)});
}

/// `more` are the inputs that a later version adds.
Tensors suppression(const Request& r, const Tensors& more = {}) {
  return run_node(r, r.kernel,
                  joined({r["boxes"], r["scores"], integers(r("maxOutputSize")),
                          number(r("iouThreshold", 0.5)), number(r("scoreThreshold", "-Infinity"))},
                         more));
}

Tensors counting(const Request& r) {
  return run_node(r, r.kernel, {r["x"], integers(r("size")), r["weights"]});
}

Tensors sparse_segments(const Request& r) {
  return run_node(r, r.kernel, {r["data"], r["indices"], r["segmentIds"]});
}

using Table = std::map<std::string_view, Tensors (*)(const Request&)>;

/// A kernel needs no row if an op has its name, its attributes and its `operands`.
const Table& translations() {
  static const Table table{
      // Element-wise.
      {"Add", REEL_NODE("AddV2", operands(r))},
      {"Cast", REEL_NODE("Cast", {r["x"]}, {{"DstT", data_type(r("dtype", "float32"))}})},
      {"ClipByValue", REEL_NODE("ClipByValue", {r["x"], constant(r("clipValueMin"), r["x"].dtype()),
                                                constant(r("clipValueMax"), r["x"].dtype())})},
      {"Complex", REEL_NODE("Complex", {r["real"], r["imag"]})},
      {"EluGrad", REEL_NODE("EluGrad", {r["dy"], r["y"]})},
      {"Mod", REEL_NODE("FloorMod", operands(r))},
      {"Multiply", REEL_NODE("Mul", operands(r))},
      {"Prelu", REEL_NODE("Prelu", {r["x"], r["alpha"]})},
      {"Select", REEL_NODE("SelectV2", {r["condition"], r["t"], r["e"]})},

      // Reductions and scans.
      {"All", reduction},
      {"Any", reduction},
      {"Max", [](const Request& r) { return over_axes(r, "Max", "reductionIndices"); }},
      {"Mean", reduction},
      {"Min", reduction},
      {"Prod", reduction},
      {"Sum", reduction},
      {"ArgMax", along_axis},
      {"ArgMin", along_axis},
      {"Cumprod", along_axis},
      {"Cumsum", along_axis},

      // Products and normalizations.
      {"BatchMatMul", REEL_NODE("BatchMatMulV2", operands(r),
                                {{"adj_x", r("transposeA", false)},
                                 {"transposeA", nullptr},
                                 {"adj_y", r("transposeB", false)},
                                 {"transposeB", nullptr}})},
      {"_FusedMatMul", [](const Request& r) { return fused(r, r.kernel, {r["a"], r["b"]}, Json::object()); }},
      {"FusedBatchNorm", batch_normalization},
      {"LRNGrad", REEL_NODE("LRNGrad", {r["dy"], r["x"], r["y"]})},
      {"LogSoftmax", [](const Request& r) { return along_last_axis(r, r("axis", -1)); }},
      {"Softmax", [](const Request& r) { return along_last_axis(r, r("dim", -1)); }},

      // Creation.
      {"Fill", filled},
      {"LinSpace", REEL_NODE("LinSpace", {number(r("start")), number(r("stop")), integers(r("num"))})},
      {"OneHot",
       REEL_NODE("OneHot",
                 {r["indices"], integers(r("depth")), number(r("onValue", 1)), number(r("offValue", 0))},
                 {{"T", data_type(r("dtype", "int32"))}})},
      {"Range", REEL_NODE("Range", {number(r("start")), number(r("stop")), number(r("step", 1))},
                          {{"Tidx", data_type(r("dtype", "float32"))}})},

      // Rearrangement.
      {"BatchToSpaceND", REEL_NODE("BatchToSpaceND", {r["x"], integers(r("blockShape")), pairs(r("crops"))})},
      {"BroadcastArgs", REEL_NODE("BroadcastArgs", {r["s0"], r["s1"]})},
      {"Concat", REEL_NODE("ConcatV2", joined(r.list(), {integers(r("axis", 0))}))},
      {"ExpandDims", REEL_NODE("ExpandDims", {r["input"], integers(r("dim", 0))})},
      {"MirrorPad", REEL_NODE("MirrorPad", {r["x"], pairs(r("paddings"))})},
      {"PadV2", REEL_NODE("PadV2", {r["x"], pairs(r("paddings")), number(r("constantValue", 0))})},
      {"Reshape", REEL_NODE("Reshape", {r["x"], integers(r("shape"))})},
      {"Reverse", [](const Request& r) { return over_axes(r, "ReverseV2", "dims"); }},
      {"Slice", REEL_NODE("Slice", {r["x"], integers(r("begin")), integers(r("size", Json::array()))})},
      {"SpaceToBatchND",
       REEL_NODE("SpaceToBatchND", {r["x"], integers(r("blockShape")), pairs(r("paddings"))})},
      {"SplitV", splitting},
      {"StridedSlice", strided_slice},
      {"Tile", REEL_NODE("Tile", {r["x"], integers(r("reps"))})},
      {"Transpose", transposition},

      // Indices.
      {"Bincount", counting},
      {"DenseBincount", counting},
      {"GatherNd", REEL_NODE("GatherNd", {r["params"], r["indices"]})},
      {"GatherV2", REEL_NODE("GatherV2", {r["x"], r["indices"], integers(r("axis", 0))})},
      {"ScatterNd", REEL_NODE("ScatterNd", {r["indices"], r["updates"], integers(r("shape"))})},
      {"SearchSorted", REEL_NODE(r("side", "left") == "right" ? "UpperBound" : "LowerBound",
                                 {r["sortedSequence"], r["values"]})},
      {"TensorScatterUpdate", REEL_NODE("TensorScatterUpdate", {r["tensor"], r["indices"], r["updates"]})},
      {"TopK", REEL_NODE("TopKV2", {r["x"], integers(r("k", 1))})},
      {"Unique", REEL_NODE("UniqueV2", {r["x"], integers(Json::array({r("axis", 0)}))})},
      {"UnsortedSegmentSum",
       REEL_NODE("UnsortedSegmentSum", {r["x"], r["segmentIds"], integers(r("numSegments"))})},

      // Sparse and ragged tensors.
      {"RaggedGather", REEL_NODE("RaggedGather", joined(r.list(), {r["paramsDenseValues"], r["indices"]}))},
      {"RaggedRange", REEL_NODE("RaggedRange", {r["starts"], r["limits"], r["deltas"]})},
      {"RaggedTensorToTensor",
       REEL_NODE("RaggedTensorToTensor", joined({r["shape"], r["values"], r["defaultValue"]}, r.list()))},
      {"SparseFillEmptyRows",
       REEL_NODE("SparseFillEmptyRows", {r["indices"], r["values"], r["denseShape"], r["defaultValue"]})},
      {"SparseReshape", REEL_NODE("SparseReshape", {r["inputIndices"], r["inputShape"], r["newShape"]})},
      {"SparseSegmentMean", sparse_segments},
      {"SparseSegmentSum", sparse_segments},
      {"SparseToDense", REEL_NODE("SparseToDense", {r["sparseIndices"], integers(r("outputShape")),
                                                    r["sparseValues"], r["defaultValue"]})},

      // Sliding windows.
      {"Conv2D", convolution},
      {"Conv3D", convolution},
      {"DepthwiseConv2dNative", convolution},
      {"Dilation2D", convolution},
      {"FusedConv2D", [](const Request& r) { return fused_convolution(r, "_FusedConv2D"); }},
      {"FusedDepthwiseConv2D",
       [](const Request& r) { return fused_convolution(r, "FusedDepthwiseConv2dNative"); }},
      {"Conv2DBackpropInput", input_grad},
      {"Conv3DBackpropInputV2", input_grad},
      {"DepthwiseConv2dNativeBackpropInput", input_grad},
      {"Conv2DBackpropFilter", filter_grad},
      {"Conv3DBackpropFilterV2", filter_grad},
      {"DepthwiseConv2dNativeBackpropFilter", filter_grad},
      {"Dilation2DBackpropFilter", dilation_grad},
      {"Dilation2DBackpropInput", dilation_grad},
      {"AvgPool", pool},
      {"AvgPool3D", pool},
      {"MaxPool", pool},
      {"MaxPool3D", pool},
      {"MaxPoolWithArgmax", pool},
      {"AvgPoolGrad", avg_pool_grad},
      {"AvgPool3DGrad", avg_pool_grad},
      {"MaxPoolGrad", max_pool_grad},
      {"MaxPool3DGrad", max_pool_grad},

      // Images.
      {"CropAndResize",
       REEL_NODE("CropAndResize", {r["image"], r["boxes"], r["boxInd"], integers(r("cropSize"))})},
      {"NonMaxSuppressionV3", [](const Request& r) { return first(1, suppression(r)); }},
      {"NonMaxSuppressionV4", [](const Request& r) { return suppression(r); }},
      {"NonMaxSuppressionV5",
       [](const Request& r) { return first(2, suppression(r, {number(r("softNmsSigma", 0))})); }},
      {"ResizeBilinear", resizing},
      {"ResizeNearestNeighbor", resizing},
      {"ResizeBilinearGrad", REEL_NODE("ResizeBilinearGrad", {r["dy"], r["images"]})},
      {"ResizeNearestNeighborGrad",
       REEL_NODE("ResizeNearestNeighborGrad", {r["dy"], image_size(r["images"])})},
      {"Transform", transform},
  };
  return table;
}

}  // namespace

Tensors run_kernel(const Request& r) {
  const auto row = translations().find(r.kernel);
  return row != translations().end() ? row->second(r) : run_node(r, r.kernel, operands(r));
}

}  // namespace reel::replay
