// Creation, and the kernels that only rearrange elements.

#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

std::vector<Margin> margins(const Attribute& pairs) {
  std::vector<Margin> all;
  for (const Attribute& pair : pairs.items()) all.push_back({pair.dims()[0], pair.dims()[1]});
  return all;
}

std::vector<std::int64_t> integers(const Attribute& list) {
  std::vector<std::int64_t> all;
  for (const Attribute& item : list.items()) all.push_back(item.integer());
  return all;
}

REEL_REPLAY(Fill) { return {full(r("shape").dims(), r("value").number(), {r("dtype").dtype()})}; }
REEL_REPLAY(OnesLike) { return {ones_like(r["x"])}; }
REEL_REPLAY(ZerosLike) { return {zeros_like(r["x"])}; }
REEL_REPLAY(Range) {
  return {arange(r("start").number(), r("stop").number(), r("step").number(1), {r("dtype").dtype()})};
}
REEL_REPLAY(LinSpace) { return {linspace(r("start").number(), r("stop").number(), r("num").integer())}; }
REEL_REPLAY(OneHot) {
  return {one_hot(r["indices"], r("depth").integer(),
                  {r("onValue").number(1), r("offValue").number(0), r("dtype").dtype(DType::int32)})};
}
REEL_REPLAY(Diag) { return {tensor_diag(r["x"])}; }

REEL_REPLAY(BroadcastArgs) { return {broadcast_args(r["s0"], r["s1"])}; }
REEL_REPLAY(ExpandDims) { return {expand_dims(r["input"], r("dim").axis(0))}; }
REEL_REPLAY(Reshape) { return {reshape(r["x"], r("shape").dims())}; }
REEL_REPLAY(Reverse) { return {flip(r["x"], r("dims").axes())}; }
REEL_REPLAY(Slice) { return {slice(r["x"], r("begin").dims(), r("size").dims({}))}; }
REEL_REPLAY(Transpose) {
  return {r("perm").present() ? transpose(r["x"], r("perm").dims()) : transpose(r["x"])};
}

REEL_REPLAY(StridedSlice) {
  const std::vector<std::int64_t> begin = integers(r("begin"));
  const std::vector<std::int64_t> end = integers(r("end"));
  const std::vector<std::int64_t> strides =
      r("strides").present() ? integers(r("strides")) : std::vector<std::int64_t>();
  std::vector<Subscript> subscripts;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const auto has = [&](const char* mask) { return ((r(mask).integer(0) >> i) & 1) != 0; };
    Range range{.step = i < strides.size() ? strides[i] : 1};
    if (!has("beginMask")) range.start = begin[i];
    if (!has("endMask") && i < end.size()) range.stop = end[i];
    subscripts.push_back(has("ellipsisMask")     ? ellipsis
                         : has("newAxisMask")    ? new_axis
                         : has("shrinkAxisMask") ? Subscript(begin[i])
                                                 : range);
  }
  return {index(r["x"], subscripts)};
}

REEL_REPLAY(AddN) { return {add_n(r.list())}; }
REEL_REPLAY(Concat) { return {concat(r.list(), r("axis").axis(0))}; }
REEL_REPLAY(Pack) { return {stack(r.list(), r("axis").axis(0))}; }
REEL_REPLAY(Unpack) { return unstack(r["value"], r("axis").axis(0)); }
REEL_REPLAY(SplitV) {
  const Attribute parts = r("numOrSizeSplits");
  const int axis = r("axis").axis(0);
  return parts.is_list() ? split(r["x"], integers(parts), axis) : split(r["x"], parts.integer(), axis);
}

REEL_REPLAY(PadV2) { return {pad(r["x"], margins(r("paddings")), {.value = r("constantValue").number(0)})}; }
REEL_REPLAY(MirrorPad) {
  return {pad(r["x"], margins(r("paddings")),
              {r("mode").text() == "reflect" ? PadMode::reflect : PadMode::symmetric})};
}
REEL_REPLAY(SpaceToBatchND) {
  return {space_to_batch(r["x"], r("blockShape").dims(), margins(r("paddings")))};
}
REEL_REPLAY(BatchToSpaceND) { return {batch_to_space(r["x"], r("blockShape").dims(), margins(r("crops")))}; }
REEL_REPLAY(DepthToSpace) {
  const bool first = r("dataFormat").text() == "NCHW";
  return {depth_to_space(r["x"], r("blockSize").integer(),
                         {first ? DataFormat::channels_first : DataFormat::channels_last})};
}

}  // namespace
}  // namespace reel::replay
