#include "window.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace reel::replay {
namespace {

/// TensorFlow's form of a setting that a kernel gives once, or for each spatial axis: a list in the order of
/// the data format, with `neutral` for the batch and the channels.
Json for_every_axis(const Request& r, Json spatial, const Json& neutral) {
  const std::size_t rank = r.kernel.find("3D") != std::string::npos ? 3 : 2;
  if (!spatial.is_array()) spatial = Json::array({spatial});
  if (spatial.size() == 1) spatial = Json::array_t(rank, spatial[0]);
  const bool channels_first = r("dataFormat", "").get<std::string>().starts_with("NC");
  spatial.insert(channels_first ? spatial.begin() : spatial.end(), neutral);
  spatial.insert(spatial.begin(), neutral);
  return spatial;
}

/// TensorFlow always rounds the number of windows down. This much more padding at the end rounds it as asked:
/// ceil(n / s) = floor((n + s - 1) / s), and round(n / s) = floor((n + floor(s / 2)) / s).
std::int64_t overhang(const std::string& rounding, std::int64_t stride) {
  if (rounding == "floor") return 0;
  if (rounding == "ceil") return stride - 1;
  if (rounding == "round") return stride / 2;
  throw std::runtime_error("there is no dimRoundingMode " + rounding);
}

}  // namespace

Json window_attributes(const Request& r) {
  const Json strides = for_every_axis(r, r("strides"), 1);
  Json changes{{"strides", strides}, {"dilations", for_every_axis(r, r("dilations", 1), 1)}};
  if (r.attributes.contains("filterSize")) changes["ksize"] = for_every_axis(r, r("filterSize"), 1);

  const Json pad = r("pad");
  const std::string rounding = r("dimRoundingMode", "floor");
  if (pad == "same" || (pad == "valid" && rounding == "floor")) {
    changes["padding"] = pad;
    return changes;
  }
  const Json amount = pad == "valid" ? Json(0) : pad;
  const Json pairs = pad.is_array() ? pad : for_every_axis(r, Json::array({{amount, amount}}), {0, 0});
  changes["padding"] = "EXPLICIT";
  for (std::size_t axis = 0; axis < pairs.size(); ++axis) {
    const std::int64_t stride = axis < strides.size() ? strides[axis].get<std::int64_t>() : 1;
    const auto [before, after] = pairs[axis].get<std::pair<std::int64_t, std::int64_t>>();
    changes["explicit_paddings"].push_back(before);
    changes["explicit_paddings"].push_back(after + overhang(rounding, stride));
  }
  return changes;
}

}  // namespace reel::replay
