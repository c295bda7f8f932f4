#include "tangents.hpp"

#include <algorithm>
#include <array>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/kernels/cast.hpp>
#include <reel/kernels/complex.hpp>
#include <reel/kernels/dropout.hpp>
#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/fft.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/layer_norm.hpp>
#include <reel/kernels/linalg.hpp>
#include <reel/kernels/pool.hpp>
#include <reel/kernels/reduce.hpp>
#include <reel/kernels/resample.hpp>
#include <reel/kernels/resize.hpp>
#include <reel/kernels/signal.hpp>
#include <reel/kernels/softmax.hpp>
#include <reel/kernels/tile.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops.hpp>

namespace reel::detail {
namespace {

using TangentList = std::vector<Tensor>;

constinit std::array<TangentRule, max_kernels> tangent_rules{};

template <Kernel... K>
void set_tangent_rule(TangentRule rule) {
  (add_tangent_rule(kernel_type<K>, rule), ...);
}

/// Either may be undefined, which is zero.
Tensor add_terms(Tensor a, Tensor b) {
  return !a.defined() ? std::move(b) : !b.defined() ? std::move(a) : std::move(a) + std::move(b);
}

/// The kernel again, on other inputs of the same shapes and dtypes.
Tensor run_again(const Forward& f, const KernelType& type, const void* kernel,
                 std::span<const Tensor> inputs) {
  const TensorSpec spec{f.output().shape(), f.output().dtype()};
  Tensor result;
  dispatch({type, kernel, Inputs(inputs), {&result, 1}}, &spec, 0, nullptr);
  return result;
}

/// For a kernel that is linear in its floating-point inputs together. Any others are indices.
TangentList linear_tangent(const Forward& f) {
  std::vector<Tensor> inputs;
  inputs.reserve(f.tangents.size());
  for (int i = 0; i < f.call.inputs.size(); ++i) {
    const bool varies = f.call.inputs.has(i) && dtypes::wide_differentiable.contains(f.input(i).dtype());
    inputs.push_back(varies ? f.tangent_or_zeros(i) : f.input(i));
  }
  return {run_again(f, f.call.type, f.call.kernel, inputs)};
}

template <class K>
TangentList view_tangent(const Forward& f) {
  return {run_view(f.kernel<K>(), f.tangent(0))};
}

/// For (a, b, bias?) -> a b + bias.
Tensor product_tangent(const Forward& f, const KernelType& type, const void* kernel) {
  Tensor total = f.tangent(2);
  for (const int i : {0, 1}) {
    if (!f.tangent(i).defined()) continue;
    const std::array operands{i == 0 ? f.tangent(0) : f.input(0), i == 1 ? f.tangent(1) : f.input(1)};
    total = add_terms(run_again(f, type, kernel, operands), std::move(total));
  }
  return total;
}

template <class Activated>
TangentList activated_tangent(const Forward& f) {
  const auto& [product, epilogue] = f.kernel<Activated>();
  return {
      epilogue.gradient(product_tangent(f, kernel_type<decltype(Activated::product)>, &product), f.output())};
}

TapeValue saved_value(const Tensor& x) {
  if (!x.defined()) return {};
  return {x,        x.shape().begin(), &storage::backend(x), no_slot, static_cast<std::uint8_t>(x.rank()),
          x.dtype()};
}

/// Where the Jacobian is diagonal, a gradient rule also takes an input's tangent to its share of an output's.
TangentList diagonal_tangent(const Forward& f) {
  Pool& pool = storage::backend(f.output()).pool();
  const ShortList<TapeValue, 4> inputs(pool, f.tangents.size());
  const ShortList<TapeValue, 1> outputs(pool, f.call.outputs.size());
  for (int i = 0; TapeValue & input : inputs) input = saved_value(f.input(i++));
  std::ranges::transform(f.call.outputs, outputs.begin(), saved_value);
  const GradConfig& config = *find_grad_config(f.call.type.index());
  const TapeEntry entry{nullptr, nullptr, &f.call.type, &config, const_cast<void*>(f.call.kernel),
                        inputs,  outputs};
  const ShortList<Tensor> dys(pool, outputs.size());
  const ShortList<bool> wanted(pool, inputs.size());
  TangentList results(outputs.size());
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    for (int i = 0; i < f.call.inputs.size(); ++i) {
      if (!f.tangent(i).defined()) continue;
      dys[j] = f.tangent(i);
      BackwardState state{&entry, dys, {}, wanted, i, false};
      results[j] = add_terms(config.invoke(config.rule(i).compute, state), std::move(results[j]));
    }
    dys[j] = {};
  }
  return results;
}

TangentList split_tangent(const Forward& f) {
  const auto& kernel = f.kernel<kernels::Split>();
  std::vector<std::int64_t> sizes;
  sizes.reserve(f.call.outputs.size());
  for (const Tensor& part : f.call.outputs) sizes.push_back(kernel.drops_axis ? 1 : part.shape(kernel.axis));
  TangentList parts(sizes.size());
  cut(kernel, f.tangent(0), parts, sizes);
  return parts;
}

TangentList softmax_tangent(const Forward& f) {
  const Tensor t = f.tangent(0);
  if (f.kernel<kernels::Softmax>().log) return {t - sum(t * exp(f.output()), -1, {.keep_dims = true})};
  return {run(kernels::SoftmaxGrad{}, t, f.output())};  // The Jacobian is symmetric.
}

TangentList layer_norm_tangent(const Forward& f) {
  const auto& kernel = f.kernel<kernels::LayerNorm>();
  Tensor total = f.tangent(2);
  if (f.tangent(1).defined())
    total = add_terms(run(kernel, f.input(0), Tensor(), Tensor()) * f.tangent(1), std::move(total));
  if (!f.tangent(0).defined()) return {total};
  // Without the scale, the Jacobian is symmetric.
  Tensor dz =
      run(kernels::LayerNormGrad{kernel.epsilon, kernel.center}, f.tangent(0), f.input(0), Tensor())[0];
  return {add_terms(f.call.inputs.has(1) ? std::move(dz) * f.input(1) : std::move(dz), std::move(total))};
}

/// a x = b gives a dx = db - da x.
template <class K>
TangentList solve_tangent(const Forward& f) {
  const K kernel = f.kernel<K>().quiet();
  Tensor right = f.tangent(1);
  if (f.tangent(0).defined())
    right = add_terms(-kernels::exact_product(kernel.read(f.tangent(0)), f.output()), std::move(right));
  return {run(kernel, f.input(0), right)};
}

void register_view_tangents() {
  using namespace kernels;
  set_tangent_rule<Reshape>(
      [](const Forward& f) { return TangentList{reshape(f.tangent(0), f.output().shape())}; });
  set_tangent_rule<Transpose>(view_tangent<Transpose>);
  set_tangent_rule<Slice>(view_tangent<Slice>);
  set_tangent_rule<Frame>(view_tangent<Frame>);
  set_tangent_rule<BroadcastTo, Copy>([](const Forward& f) { return TangentList{f.tangent(0)}; });
  set_tangent_rule<Split>(split_tangent);
  set_tangent_rule<ToDevice>(
      [](const Forward& f) { return TangentList{f.tangent(0).to(f.output().device())}; });
  set_tangent_rule<ViewAsReal>([](const Forward& f) { return TangentList{view_as_real(f.tangent(0))}; });
  set_tangent_rule<ViewAsComplex>(
      [](const Forward& f) { return TangentList{view_as_complex(f.tangent(0))}; });
  set_tangent_rule<ComplexPart>([](const Forward& f) {
    return TangentList{f.kernel<ComplexPart>().imaginary ? imag(f.tangent(0)) : real(f.tangent(0))};
  });
  set_tangent_rule<Embed>([](const Forward& f) {
    return TangentList{reel::run(Embed{f.output().shape(), f.kernel<Embed>().region}, f.tangent(0))};
  });
}

}  // namespace

Tensor Forward::tangent_or_zeros(int i) const {
  if (tangent(i).defined() || !call.inputs.has(i)) return tangent(i);
  const Tensor& x = call.inputs[i];
  return broadcast_to(zeros({}, {x.dtype(), x.device()}), x.shape());
}

void add_tangent_rule(const KernelType& type, TangentRule rule) {
  tangent_rules.at(static_cast<std::size_t>(type.index())) = rule;
}

void register_tangent_rules() {
  using namespace kernels;
  for_each_row([]<class K>(K) { set_tangent_rule<K>(diagonal_tangent); });
  set_tangent_rule<kernels::Fused>(diagonal_tangent);
  register_view_tangents();
  set_tangent_rule<AddToSlice, AvgPool, AvgPoolGrad, Cast, Complex, Concat, Dropout, Fft, Gather, MaxPoolGrad,
                   MaxPoolSelect, OverlapAdd, Overwrite, ReplaceSlice, Resample, ResizeBilinear,
                   ResizeBilinearGrad, ResizeNearest, ResizeNearestGrad, ScatterAdd, Sum, Tile, TileGrad>(
      linear_tangent);
  set_tangent_rule<MatMul, Conv, ConvGradInput, ConvGradFilter>(
      [](const Forward& f) { return TangentList{product_tangent(f, f.call.type, f.call.kernel)}; });
  set_tangent_rule<ActivatedMatMul>(activated_tangent<ActivatedMatMul>);
  set_tangent_rule<ActivatedConv>(activated_tangent<ActivatedConv>);
  set_tangent_rule<MaxPool>([](const Forward& f) {
    return TangentList{reel::run(MaxPoolSelect{f.kernel<MaxPool>().window}, f.tangent(0), f.call.outputs[1]),
                       {}};
  });
  set_tangent_rule<Softmax>(softmax_tangent);
  set_tangent_rule<LayerNorm>(layer_norm_tangent);
  set_tangent_rule<Solve>(solve_tangent<Solve>);
  set_tangent_rule<SolveTriangular>(solve_tangent<SolveTriangular>);
}

std::vector<Tensor> transpose_backward(const Forward& f) {
  GradientTape first({.watch_variables = false});
  std::vector<Source> inputs;
  std::vector<Tensor> tangents;
  for (int i = 0; i < f.call.inputs.size(); ++i) {
    // One that is several inputs gets the sum of their gradients, and its tangent counts once.
    if (!f.tangent(i).defined() || std::ranges::count(inputs, f.input(i).id(), &Source::id) > 0) continue;
    first.watch(inputs.emplace_back(f.input(i)));
    tangents.push_back(f.tangent(i));
  }
  Tape::innermost()->record(f.call);

  GradientTape second({.watch_variables = false});
  const auto has_tangent = [](const Tensor& y) { return dtypes::wide_differentiable.contains(y.dtype()); };
  std::vector<Tensor> outputs;
  std::vector<Tensor> dys;
  for (const Tensor& y : f.call.outputs) {
    if (has_tangent(y)) second.watch(dys.emplace_back(zeros_like(outputs.emplace_back(y))));
  }
  std::vector<Tensor> gradients(inputs.size());
  first.backward(outputs, dys, inputs, gradients, Unconnected::zeros);
  second.backward(gradients, tangents, std::vector<Source>(dys.begin(), dys.end()), outputs,
                  Unconnected::undefined);
  std::vector<Tensor> results;
  results.reserve(f.call.outputs.size());
  for (std::size_t next = 0; const Tensor& y : f.call.outputs)
    results.push_back(has_tangent(y) ? outputs[next++] : Tensor());
  return results;
}

std::vector<Tensor> output_tangents(const Forward& f) {
  const BackwardScope scope(f.call.type);
  const TangentRule rule = tangent_rules.at(static_cast<std::size_t>(f.call.type.index()));
  std::vector<Tensor> results = rule != nullptr ? rule(f) : transpose_backward(f);
  if (results.size() != f.call.outputs.size())
    fail<GradientError>(f.call.type.name, "there are ", results.size(), " tangents for ",
                        f.call.outputs.size(), " results");
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& y = f.call.outputs[i];
    Tensor& tangent = results[i];
    if (!dtypes::wide_differentiable.contains(y.dtype())) tangent = {};
    if (!tangent.defined()) continue;
    if (tangent.dtype() != y.dtype() || !broadcasts_to(tangent.shape(), y.shape())) {
      fail<GradientError>(f.call.type.name, "the tangent of result ", i, " is ", tangent.dtype(), " ",
                          tangent.shape(), ", but that result is ", y.dtype(), " ", y.shape());
    }
    tangent = broadcast_to(tangent, y.shape());
  }
  return results;
}

}  // namespace reel::detail
