// The kernels that make, move, index and reduce elements, as ONNX nodes.

#include <algorithm>
#include <array>

#include <reel/kernels/cast.hpp>
#include <reel/kernels/create.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/random.hpp>
#include <reel/kernels/reduce.hpp>
#include <reel/kernels/scan.hpp>
#include <reel/kernels/signal.hpp>
#include <reel/kernels/sort.hpp>
#include <reel/kernels/tile.hpp>
#include <reel/kernels/view.hpp>

#include "site.hpp"

namespace reel::io::onnx {
namespace {

Name expanded(const Site& s, const Name& x, const Shape& shape) {
  return s.draft.add("Expand", {x, s.draft.integers(shape)});
}

Name filled(const Site& s, double value) {
  return expanded(s, s.draft.number(value, s.result().dtype), s.result().shape);
}

void export_cast(const Site& s) {
  const Dims order = s.stored_order();
  s.give(s.draft.cast(s.transposed(0, order), s.result().dtype), order);
}

void export_uniform(const Site& s) {
  const auto& kernel = s.kernel<kernels::RandomUniform>();
  s.give(s.draft.add("RandomUniformLike", {filled(s, 0)},
                     {{"low", static_cast<float>(kernel.low)}, {"high", static_cast<float>(kernel.high)}}));
}

void export_normal(const Site& s) {
  const auto& kernel = s.kernel<kernels::RandomNormal>();
  s.give(
      s.draft.add("RandomNormalLike", {filled(s, 0)},
                  {{"mean", static_cast<float>(kernel.mean)}, {"scale", static_cast<float>(kernel.stddev)}}));
}

void export_slice(const Site& s) {
  const auto& kernel = s.kernel<kernels::Slice>();
  if (kernel.size.product() == 0) return s.give(filled(s, 0));
  Dims ends = kernel.begin;
  for (int axis = 0; axis < ends.size(); ++axis) {
    ends[axis] += kernel.size[axis] * kernel.step[axis];
    // A negative end would count from the last element.
    if (ends[axis] < 0) ends[axis] = -s.shape()[axis] - 1;
  }
  if (ends.empty()) return s.give(s[0]);
  s.give(
      s.draft.add("Slice", {s[0], s.draft.integers(kernel.begin), s.draft.integers(ends),
                            s.draft.integers(Site::in_order(ends.size())), s.draft.integers(kernel.step)}));
}

void export_embed(const Site& s) {
  const auto& kernel = s.kernel<kernels::Embed>();
  if (kernel.region.step != Dims::filled(kernel.shape.size(), 1)) s.unsupported("with steps");
  Integers pads = integers_of(kernel.region.begin);
  for (int axis = 0; axis < kernel.shape.size(); ++axis)
    pads.push_back(kernel.shape[axis] - kernel.region.begin[axis] - kernel.region.size[axis]);
  s.give(s.draft.add("Pad", {s[0], s.draft.constant(tensor(pads)), s.draft.number(kernel.value, s.dtype())}));
}

void export_concat(const Site& s) {
  const Dims order = s.stored_order();
  std::vector<Name> parts;
  for (std::size_t i = 0; i < s.call.inputs.size(); ++i) {
    // ONNX Runtime's optimizer mistakes the shapes of some empty parts.
    if (s.shape(i).product() > 0 || s.result().shape.product() == 0) parts.push_back(s.transposed(i, order));
  }
  s.give(s.draft.add("Concat", parts,
                     {{"axis", std::ranges::find(order, s.kernel<kernels::Concat>().axis) - order.begin()}}),
         order);
}

void export_split(const Site& s) {
  const auto& kernel = s.kernel<kernels::Split>();
  Integers sizes;
  for (const int part : s.call.outputs)
    sizes.push_back(kernel.drops_axis ? 1 : s.graph[part].spec.shape[kernel.axis]);
  s.draft.add("Split", {s[0], s.draft.constant(tensor(sizes))}, {{"axis", kernel.axis}},
              static_cast<int>(sizes.size()));
  const std::vector<Name> parts = s.draft.nodes.back().outputs;
  for (std::size_t i = 0; i < parts.size(); ++i)
    s.give(kernel.drops_axis ? s.draft.reshape(parts[i], s.result(i).shape) : parts[i], {}, i);
}

void export_frame(const Site& s) {
  const auto& kernel = s.kernel<kernels::Frame>();
  const Tensor places = expand_dims(arange(kernel.count) * kernel.step, 1) + arange(kernel.length);
  s.give(s.draft.add("Gather", {s[0], s.draft.constant(places)}, {{"axis", kernel.axis}}));
}

void export_gather(const Site& s) {
  const kernels::GatherGeometry& g = s.kernel<kernels::Gather>().geometry;
  if (g.skip_negative) s.unsupported("that skips negative indices");
  if (g.batch_dims == 0) return s.give(s.draft.add("Gather", {s[0], s[1]}, {{"axis", g.axis}}));
  const Name table = s.draft.reshape(s[0], {g.batch(), g.outer(), g.length(), g.inner()});
  const Name indices = expanded(s, s.draft.reshape(s[1], {g.batch(), 1, g.count(), 1}),
                                {g.batch(), g.outer(), g.count(), g.inner()});
  s.give(s.draft.reshape(s.draft.add("GatherElements", {table, indices}, {{"axis", 2}}), g.picked()));
}

/// A negative index, which is to be skipped, counts from the end, where an added slice takes it.
void export_scatter_add(const Site& s) {
  const kernels::GatherGeometry& g = s.kernel<kernels::ScatterAdd>().geometry;
  const Shape picked{g.batch(), g.outer(), g.count(), g.inner()};
  const Name zeros =
      expanded(s, s.draft.number(0, s.dtype()), {g.batch(), g.outer(), g.length() + 1, g.inner()});
  const Name column = s.draft.reshape(s[1], {g.batch(), 1, g.count(), 1});
  const Name indices = expanded(s, s.draft.add("Max", {column, s.draft.number(-1, s.dtype(1))}), picked);
  const Name sums = s.draft.add("ScatterElements", {zeros, indices, s.draft.reshape(s[0], picked)},
                                {{"axis", 2}, {"reduction", "add"}});
  s.give(s.draft.reshape(
      s.draft.add("Slice", {sums, s.draft.integers(0), s.draft.integers(-1), s.draft.integers(2)}), g.table));
}

void export_flat_index(const Site& s) {
  const auto& kernel = s.kernel<kernels::FlatIndex>();
  if (kernel.skip_negative || kernel.skip_beyond) s.unsupported("that skips indices");
  const Name terms =
      s.draft.add("Mul", {s.draft.cast(s[0], DType::int64), s.draft.integers(dense_strides(kernel.shape))});
  s.give(s.draft.cast(
      s.draft.add("ReduceSum", {terms, s.draft.integers(s.shape().size() - 1)}, {{"keepdims", 0}}),
      s.result().dtype));
}

void export_overwrite(const Site& s) {
  const Name table = s.draft.reshape(s[2], {s.kernel<kernels::Overwrite>().rows, s.shape()[1]});
  const Name rows = s.draft.reshape(s.draft.cast(s[1], DType::int64), {s.shape()[0], 1});
  s.give(s.draft.reshape(s.draft.add("ScatterND", {table, rows, s[0]}), s.result().shape));
}

Name reduced(const Site& s, std::string_view op, const kernels::ReducedAxes& over) {
  Dims axes;
  for (int axis = 0; axis < s.shape().size(); ++axis) {
    if (over.contains(axis)) axes.push_back(axis);
  }
  Name x = s.dtype() == DType::boolean ? s.draft.cast(s[0], DType::int32) : s[0];
  return axes.empty() ? x : s.draft.add(op, {x, s.draft.integers(axes)}, {{"keepdims", over.keep_dims}});
}

void export_sum(const Site& s) {
  const auto& kernel = s.kernel<kernels::Sum>();
  if (kernel.divisor == 1) return s.give(reduced(s, "ReduceSum", kernel.axes));
  if (kernel.divisor == static_cast<double>(kernel.axes.count(s.shape())))
    return s.give(reduced(s, "ReduceMean", kernel.axes));
  s.give(
      s.draft.add("Div", {reduced(s, "ReduceSum", kernel.axes), s.draft.number(kernel.divisor, s.dtype())}));
}

template <class K>
void export_index_of_extreme(const Site& s) {
  const K& kernel = s.kernel<K>();
  const Name index = s.draft.add(K::name == "argmax" ? "ArgMax" : "ArgMin", {s[0]},
                                 {{"axis", kernel.axis}, {"keepdims", kernel.keep_dims}});
  s.give(s.draft.cast(index, DType::int32));
}

void export_scan(const Site& s) {
  const auto& kernel = s.kernel<kernels::Scan>();
  if (s.has(0)) s.unsupported("of products");
  s.give(s.draft.add("CumSum", {s[1], s.draft.number(kernel.axis, DType::int64)},
                     {{"exclusive", kernel.exclusive}, {"reverse", kernel.reverse}}));
}

void export_sort(const Site& s) {
  const auto& kernel = s.kernel<kernels::ArgSort>();
  const Name best =
      s.draft.add("TopK", {s[0], s.draft.integers(kernel.count)}, {{"largest", kernel.descending}}, 2);
  s.give(s.draft.cast(best + ":1", DType::int32));
}

constexpr auto array_kernels = std::to_array<KernelExport>({
    {kernels::Cast::name, export_cast},
    {kernels::Fill::name, [](const Site& s) { s.give(filled(s, s.kernel<kernels::Fill>().value)); }},
    {kernels::RandomNormal::name, export_normal},
    {kernels::RandomUniform::name, export_uniform},

    {kernels::BroadcastTo::name, [](const Site& s) { s.give(expanded(s, s[0], s.result().shape)); }},
    {kernels::Concat::name, export_concat},
    {kernels::Embed::name, export_embed},
    {kernels::Frame::name, export_frame},
    {kernels::Reshape::name, [](const Site& s) { s.give(s.draft.reshape(s[0], s.result().shape)); }},
    {kernels::Slice::name, export_slice},
    {kernels::Split::name, export_split},
    {kernels::Tile::name,
     [](const Site& s) {
       s.give(s.draft.add("Tile", {s[0], s.draft.integers(s.kernel<kernels::Tile>().repeats)}));
     }},

    {kernels::FlatIndex::name, export_flat_index},
    {kernels::Gather::name, export_gather},
    {kernels::Overwrite::name, export_overwrite},
    {kernels::ScatterAdd::name, export_scatter_add},

    {kernels::ArgMax::name, export_index_of_extreme<kernels::ArgMax>},
    {kernels::ArgMin::name, export_index_of_extreme<kernels::ArgMin>},
    {kernels::ArgSort::name, export_sort},
    {kernels::Max::name,
     [](const Site& s) { s.give(reduced(s, "ReduceMax", s.kernel<kernels::Max>().axes)); }},
    {kernels::Min::name,
     [](const Site& s) { s.give(reduced(s, "ReduceMin", s.kernel<kernels::Min>().axes)); }},
    {kernels::Prod::name,
     [](const Site& s) { s.give(reduced(s, "ReduceProd", s.kernel<kernels::Prod>().axes)); }},
    {kernels::Scan::name, export_scan},
    {kernels::Sum::name, export_sum},
});

}  // namespace

std::span<const KernelExport> array_exports() { return array_kernels; }

}  // namespace reel::io::onnx
