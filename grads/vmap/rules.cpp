// How each kernel runs on a batch. Most need only be told that their axes have moved up by one.

#include <array>
#include <utility>

#include <reel/kernels/attention.hpp>
#include <reel/kernels/cast.hpp>
#include <reel/kernels/channel_norm.hpp>
#include <reel/kernels/complex.hpp>
#include <reel/kernels/dilation.hpp>
#include <reel/kernels/dropout.hpp>
#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/fft.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/layer_norm.hpp>
#include <reel/kernels/linalg.hpp>
#include <reel/kernels/norm.hpp>
#include <reel/kernels/pool.hpp>
#include <reel/kernels/random.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/kernels/reduce.hpp>
#include <reel/kernels/resample.hpp>
#include <reel/kernels/resize.hpp>
#include <reel/kernels/scan.hpp>
#include <reel/kernels/select.hpp>
#include <reel/kernels/signal.hpp>
#include <reel/kernels/softmax.hpp>
#include <reel/kernels/sort.hpp>
#include <reel/kernels/suppression.hpp>
#include <reel/kernels/tile.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops.hpp>

#include "batch.hpp"

namespace reel::detail {
namespace {
namespace batching {

namespace k = kernels;
using Outputs = std::vector<Tensor>;

constinit std::array<BatchRule, max_kernels> rules{};

template <Kernel... K>
void set_rule(BatchRule rule) {
  ((rules.at(static_cast<std::size_t>(kernel_type<K>.index())) = rule), ...);
}

/// For kernels that take any leading axes.
Outputs leading(Batch& b) { return b.run_whole(b.original.type(), b.original.data()); }

/// For kernels whose inputs broadcast.
Outputs broadcasting(Batch& b) {
  std::vector<Tensor> operands;
  while (operands.size() < b.inputs.size())
    operands.push_back(b.aligned(static_cast<int>(operands.size()), b.specs[0].shape.size()));
  b.inputs.clear();
  return b.run(b.original.type(), b.original.data(), std::move(operands), ~0U >> 1U);
}

k::Slice behind_batch(const k::Slice& region, std::int64_t size) {
  return {Batch::behind(0, region.begin), Batch::behind(size, region.size), Batch::behind(1, region.step)};
}

/// For kernels whose descriptors name axes or shapes: moves those behind the batch's axis.
template <class K>
Outputs shifted(Batch& b) {
  K kernel = b.kernel<K>();
  if constexpr (requires { kernel.axis; }) ++kernel.axis;
  if constexpr (requires { kernel.frame; }) ++kernel.frame.axis;
  if constexpr (requires { kernel.axes; }) kernel.axes.mask <<= 1U;
  if constexpr (requires { kernel.shape; }) kernel.shape = b.batched(kernel.shape);
  if constexpr (requires { kernel.spec; }) kernel.spec.shape = b.batched(kernel.spec.shape);
  if constexpr (requires { kernel.repeats; }) kernel.repeats = Batch::behind(1, kernel.repeats);
  if constexpr (requires { kernel.region; }) kernel.region = behind_batch(kernel.region, b.size);
  return b.run_whole(kernel_type<K>, &kernel);
}

template <Kernel... K>
void set_shifted() {
  (set_rule<K>(shifted<K>), ...);
}

/// For kernels over a batch of images, of which there are then more.
template <class K>
Outputs more_images(Batch& b) {
  K kernel = b.kernel<K>();
  if constexpr (requires { kernel.window; }) kernel.window.batch *= b.size;
  return b.run_folded(kernel_type<K>, &kernel, {0}, {0});
}

template <Kernel... K>
void set_more_images() {
  (set_rule<K>(more_images<K>), ...);
}

Outputs split_parts(Batch& b) {
  const auto [axis, drops_axis] = b.kernel<k::Split>();
  std::vector<std::int64_t> sizes;
  sizes.reserve(b.specs.size());
  for (const TensorSpec& part : b.specs) sizes.push_back(drops_axis ? 1 : part.shape[axis]);
  Outputs parts(sizes.size());
  cut({axis + 1, drops_axis}, b.input(0), parts, sizes);
  return parts;
}

void register_views() {
  set_rule<k::Reshape>([](Batch& b) { return Outputs{reshape(b.input(0), b.batched(b.specs[0].shape))}; });
  set_rule<k::Transpose>([](Batch& b) {
    Dims order{0};
    for (const std::int64_t axis : b.kernel<k::Transpose>().order) order.push_back(axis + 1);
    return Outputs{run_view(k::Transpose{order}, b.input(0))};
  });
  set_rule<k::BroadcastTo>([](Batch& b) {
    return Outputs{broadcast_to(b.aligned(0, b.specs[0].shape.size()), b.batched(b.specs[0].shape))};
  });
  set_rule<k::Slice>(
      [](Batch& b) { return Outputs{run_view(behind_batch(b.kernel<k::Slice>(), b.size), b.input(0))}; });
  set_rule<k::Frame>([](Batch& b) {
    k::Frame kernel = b.kernel<k::Frame>();
    ++kernel.axis;
    return Outputs{run_view(kernel, b.input(0))};
  });
  set_rule<k::Split>(split_parts);
  set_rule<k::Copy>([](Batch& b) { return Outputs{contiguous(b.input(0))}; });
  set_rule<k::ToDevice>([](Batch& b) { return Outputs{b.input(0).to(b.device)}; });
  set_rule<k::ComplexPart>([](Batch& b) {
    return Outputs{b.kernel<k::ComplexPart>().imaginary ? imag(b.input(0)) : real(b.input(0))};
  });
  set_rule<k::ViewAsReal>([](Batch& b) { return Outputs{view_as_real(b.input(0))}; });
  set_rule<k::ViewAsComplex>([](Batch& b) { return Outputs{view_as_complex(b.input(0))}; });
}

/// Against one shared matrix, the samples are more rows of one product, and so of its gradient's.
Tensor batched_product(const Batch& b, const k::MatMul& kernel, const k::Epilogue& epilogue) {
  const Shape& shape = b.specs[0].shape;
  const auto multiply = [&](const k::MatMul& product, const Tensor& left, const Tensor& right) {
    const Tensor bias = b.is_mapped(2) ? Tensor() : b.input(2);
    return epilogue.active() && !b.is_mapped(2)
               ? reel::run(k::ActivatedMatMul{product, epilogue}, left, right, bias)
               : reel::run(product, left, right, bias);
  };
  Tensor y;
  if (!b.is_mapped(0) && !b.is_mapped(1)) {
    y = multiply(kernel, b.input(0), b.input(1));
  } else if (!b.is_mapped(1) && b.rank(1) == 2 && !kernel.transpose_a) {
    y = reshape(multiply(kernel, flatten(b.input(0), 0, -2), b.input(1)), b.batched(shape));
  } else if (!b.is_mapped(0) && shape.size() == 2 && shape[1] == 1 && !b.input(2).defined() &&
             b.input(1).dtype() == b.specs[0].dtype) {
    y = reshape(multiply({false, !kernel.transpose_a, kernel.precision}, flatten(b.input(1), 1), b.input(0)),
                b.batched(shape));
  } else {
    y = multiply(kernel, b.aligned(0, shape.size()), b.aligned(1, shape.size()));
  }
  if (!b.is_mapped(2)) return y;
  y = std::move(y) + b.aligned(2, shape.size());
  return epilogue.active() ? epilogue.apply(std::move(y)) : y;
}

/// With one filter for all, the samples are more images. Otherwise they are more groups of channels.
template <class K>
Outputs convolution(Batch& b) {
  K kernel = b.kernel<K>();
  k::ConvGeometry& geometry = [&]() -> k::ConvGeometry& {
    if constexpr (requires { kernel.product; }) {
      return kernel.product.geometry;
    } else {
      return kernel.geometry;
    }
  }();
  if (!std::is_same_v<K, k::ConvGradFilter> && !b.is_mapped(1) && !b.is_mapped(2)) {
    geometry.window.batch *= b.size;
    return b.run_folded(kernel_type<K>, &kernel, {0, Batch::shared}, {0});
  }
  for (std::int64_t* count : {&geometry.in_channels, &geometry.out_channels, &geometry.groups})
    *count *= b.size;
  return b.run_folded(kernel_type<K>, &kernel, {-1}, {-1});
}

/// The weights are laid out with the batch in front, so each sample drops others.
Outputs batched_attention(Batch& b) {
  if (b.kernel<k::Attention>().rate > 0 && !b.draws) return {};
  std::vector<Tensor> operands;
  operands.reserve(b.inputs.size());
  for (int i = 0; i < std::ssize(b.inputs); ++i)
    operands.push_back(i == 3 ? b.aligned(i, b.rank(0)) : b.whole(i));
  return b.run(b.original.type(), b.original.data(), std::move(operands));
}

void register_products() {
  set_rule<k::MatMul>([](Batch& b) { return Outputs{batched_product(b, b.kernel<k::MatMul>(), {})}; });
  set_rule<k::ActivatedMatMul>([](Batch& b) {
    const auto& [product, epilogue] = b.kernel<k::ActivatedMatMul>();
    return Outputs{batched_product(b, product, epilogue)};
  });
  set_rule<k::Conv>(convolution<k::Conv>);
  set_rule<k::ActivatedConv>(convolution<k::ActivatedConv>);
  set_rule<k::ConvGradInput>(convolution<k::ConvGradInput>);
  set_rule<k::ConvGradFilter>(convolution<k::ConvGradFilter>);
  set_rule<k::Attention, k::AttentionGrad>(batched_attention);
  // With shared weights, the samples are more sequences.
  set_rule<k::Recurrence, k::RecurrenceGrad>([](Batch& b) {
    constexpr int shared = Batch::shared;
    if (b.is_mapped(1) || b.is_mapped(2)) return Outputs();
    return b.run_folded(b.original.type(), b.original.data(), {1, shared, shared, 0, 0, 1, 1, 0},
                        {1, 0, 0, -2});
  });
  // With one matrix for all, the samples are more right-hand sides.
  set_rule<k::Solve, k::SolveTriangular>([](Batch& b) {
    return b.is_mapped(0) ? leading(b)
                          : b.run_folded(b.original.type(), b.original.data(), {Batch::shared, -1}, {-1});
  });
}

template <class K>
Outputs indexing(Batch& b) {
  K kernel = b.kernel<K>();
  k::GatherGeometry& g = kernel.geometry;
  if (std::is_same_v<K, k::Gather> && g.batch_dims == 0 && !b.is_mapped(0)) {
    g.indices = b.batched(g.indices);
    return {moveaxis(reel::run(kernel, b.input(0), b.input(1)), g.axis, 0)};
  }
  g.table = b.batched(g.table);
  ++g.axis;
  if (g.batch_dims == 0 && !b.is_mapped(1)) return {reel::run(kernel, b.input(0), b.input(1))};
  g.indices = b.batched(g.indices);
  ++g.batch_dims;
  return b.run_whole(kernel_type<K>, &kernel);
}

/// Input `i`, which numbers `rows` rows in each sample, as numbers among the rows of all. One that was out of
/// range still is. Undefined if those would not fit int32, with `more` to spare.
Tensor among_all_rows(const Batch& b, int i, std::int64_t rows, std::int64_t more) {
  const Tensor indices = b.whole(i);
  if (indices.dtype() != DType::int32 || !std::in_range<std::int32_t>(b.size * (rows + more))) return {};
  const Tensor first = expand_dims(arange(b.size, {DType::int32, b.device}), 1) * rows;
  return flatten(where((indices < 0) | (indices >= rows), -1, indices + first));
}

Outputs batched_overwrite(Batch& b) {
  const std::int64_t rows = b.kernel<k::Overwrite>().rows;
  const Tensor indices = among_all_rows(b, 1, rows, 0);
  if (!indices.defined()) return {};
  return {reel::run(k::Overwrite{b.size * rows}, flatten(b.whole(0), 0, 1), indices, b.whole(2))};
}

Outputs batched_last_writer(Batch& b) {
  const std::int64_t length = b.kernel<k::LastWriter>().length;
  const std::int64_t count = b.input(0).shape(1);
  const Tensor indices = among_all_rows(b, 0, length, count);
  if (!indices.defined()) return {};
  const Tensor writers = reshape(reel::run(k::LastWriter{b.size * length}, indices), {b.size, length});
  const Tensor sample = expand_dims(arange(b.size, {DType::int32, b.device}), 1);
  return {writers -
          where(writers < b.size * length, sample * length, sample * count + (b.size - 1) * length)};
}

Outputs search(Batch& b) {
  if (b.rank(0) > 1) return leading(b);
  const Tensor values = b.whole(1);
  return {reel::run(b.kernel<k::SearchSorted>(), b.input(0),
                    reshape(values, {b.size, b.specs[0].shape.product()}))};
}

Outputs batched_layer_norm(Batch& b) {
  const auto& kernel = b.kernel<k::LayerNorm>();
  if (!b.is_mapped(1) && !b.is_mapped(2)) return {reel::run(kernel, b.input(0), b.input(1), b.input(2))};
  Tensor y = reel::run(kernel, b.input(0), Tensor(), Tensor());
  if (b.input(1).defined()) y = std::move(y) * b.aligned(1, b.rank(0));
  return {b.input(2).defined() ? std::move(y) + b.aligned(2, b.rank(0)) : y};
}

/// The kernel's own sums for the scale and the offset would run over the batch too.
Outputs batched_layer_norm_grad(Batch& b) {
  const auto& kernel = b.kernel<k::LayerNormGrad>();
  const Tensor dy = b.whole(0);
  const Tensor scaled = b.input(2).defined() ? dy * b.aligned(2, b.rank(0)) : dy;
  const Tensor z = reel::run(k::LayerNorm{kernel.epsilon, kernel.center}, b.input(1), Tensor(), Tensor());
  const Shape rows = b.batched(Dims::filled(b.rank(0) - 1, 1).concat(dy.shape().back()));
  return {reel::run(kernel, scaled, b.whole(1), Tensor())[0], sum_to(dy * z, rows), sum_to(dy, rows)};
}

/// The samples are more channels.
template <class K>
Outputs more_channels(Batch& b) {
  K kernel = b.kernel<K>();
  if constexpr (requires { kernel.groups; }) kernel.groups *= b.size;
  if constexpr (requires { kernel.forward; }) kernel.forward.groups *= b.size;
  return b.run_folded(kernel_type<K>, &kernel, {-1}, {-1});
}

void register_norms() {
  set_rule<k::LayerNorm>(batched_layer_norm);
  set_rule<k::LayerNormGrad>(batched_layer_norm_grad);
  set_rule<k::BatchNorm>([](Batch& b) {
    b.inputs[0] = b.whole(0);
    b.mapped[0] = true;
    return broadcasting(b);
  });
  set_rule<k::BatchNormTraining>(more_channels<k::BatchNormTraining>);
  set_rule<k::BatchNormTrainingGrad>(more_channels<k::BatchNormTrainingGrad>);
  set_rule<k::ChannelNorm>(more_channels<k::ChannelNorm>);
  set_rule<k::ChannelNormGrad>(more_channels<k::ChannelNormGrad>);
}

Outputs batched_dropout(Batch& b) {
  if (b.draws) return leading(b);
  const Tensor factors =
      reel::run(b.kernel<k::Dropout>(), ones(b.specs[0].shape, {b.specs[0].dtype, b.device}));
  return {where(factors > 0, b.input(0) * factors, 0)};
}

}  // namespace batching
}  // namespace

BatchRule find_batch_rule(const KernelType& type) {
  return batching::rules.at(static_cast<std::size_t>(type.index()));
}

void register_batch_rules() {
  using namespace batching;
  k::for_each_row([]<class K>(K) { set_rule<K>(broadcasting); });
  set_rule<k::Fused>(broadcasting);
  set_rule<k::ArgSort, k::Cast, k::Cholesky, k::Cofactors, k::Complex, k::CrossEntropy, k::Determinant,
           k::Eigh, k::Fft, k::FlatIndex, k::MatrixExp, k::Pinv, k::Qr, k::RunningStatistics, k::Softmax,
           k::SoftmaxGrad, k::Svd>(leading);
  set_shifted<k::AddToSlice, k::ArgMax, k::ArgMin, k::Concat, k::Embed, k::Max, k::Min, k::OverlapAdd,
              k::Prod, k::RandomGamma, k::RandomNormal, k::RandomUniform, k::RandomUniformInt,
              k::ReplaceSlice, k::Resample, k::Scan, k::Sum, k::Tile, k::TileGrad>();
  set_more_images<k::AvgPool, k::AvgPoolGrad, k::MaxPool, k::MaxPoolGrad, k::MaxPoolSelect, k::ResizeBilinear,
                  k::ResizeBilinearGrad, k::ResizeNearest, k::ResizeNearestGrad>();
  register_views();
  register_products();
  register_norms();
  set_rule<k::Gather>(indexing<k::Gather>);
  set_rule<k::ScatterAdd>(indexing<k::ScatterAdd>);
  set_rule<k::SearchSorted>(search);
  set_rule<k::Dropout>(batched_dropout);
  set_rule<k::Overwrite>(batched_overwrite);
  set_rule<k::LastWriter>(batched_last_writer);
  set_rule<k::DilationArgmax, k::FirstEqual, k::NonMaxSuppression>([](Batch& /*b*/) { return Outputs(); });
}

}  // namespace reel::detail
