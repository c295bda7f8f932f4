#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

Interpolation interpolation(const std::string& name) {
  return name == "nearest" ? Interpolation::nearest : Interpolation::linear;
}

FillMode fill_mode(const std::string& name) {
  if (name == "nearest") return FillMode::nearest;
  if (name == "reflect") return FillMode::reflect;
  return name == "wrap" ? FillMode::wrap : FillMode::constant;
}

/// A number, or a list with one for each channel.
Operand fill(const Attribute& value) {
  if (!value.is_list()) return value.number(0);
  std::vector<float> channels;
  for (const Attribute& item : value.items()) channels.push_back(static_cast<float>(item.number()));
  return tensor(channels);
}

SuppressionOptions suppression(const Request& r) {
  const SuppressionOptions usual;
  return {r("iouThreshold").number(usual.iou_threshold), r("scoreThreshold").number(usual.score_threshold),
          r("softNmsSigma").number(usual.soft_sigma)};
}

REEL_REPLAY(FlipLeftRight) { return {flip_left_right(r["image"])}; }

REEL_REPLAY(CropAndResize) {
  return {crop_and_resize(r["image"], r["boxes"], r["boxInd"], r("cropSize").dims(),
                          {interpolation(r("method").text("bilinear")), r("extrapolationValue").number(0)})};
}

REEL_REPLAY(RotateWithOffset) {
  const std::vector<Attribute> center =
      r("center").is_list() ? r("center").items() : std::vector(2, r("center"));
  return {rotate_with_offset(r["image"], r("radians").number(),
                             {center.at(0).number(0.5), center.at(1).number(0.5), fill(r("fillValue"))})};
}

REEL_REPLAY(Transform) {
  return {projective_transform(
      r["image"], r["transforms"],
      {interpolation(r("interpolation").text("nearest")), fill_mode(r("fillMode").text()),
       fill(r("fillValue")), r("outputShape").dims({})})};
}

REEL_REPLAY(NonMaxSuppressionV3) {
  return {non_max_suppression(r["boxes"], r["scores"], r("maxOutputSize").integer(), suppression(r))};
}

REEL_REPLAY(NonMaxSuppressionV4) {
  const auto [indices, count] =
      non_max_suppression_padded(r["boxes"], r["scores"], r("maxOutputSize").integer(), suppression(r));
  return {r("padToMaxOutputSize").flag() ? indices : slice(indices, {0}, {count.item<int>()}), count};
}

REEL_REPLAY(NonMaxSuppressionV5) {
  const auto [indices, scores] =
      non_max_suppression_with_score(r["boxes"], r["scores"], r("maxOutputSize").integer(), suppression(r));
  return {indices, scores};
}

}  // namespace
}  // namespace reel::replay
