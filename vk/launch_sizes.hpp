#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace reel::vk {

/// The numbers by which kernels share out their work: one row of the table in launch_sizes.cpp. As text, a
/// row is `name=value` for each, between commas.
struct LaunchSizes {
  /// The device's compute units: NVIDIA's SMs, AMD's CUs, Arm's and Apple's cores.
  std::int64_t units = 0;
  /// The most results in a tile of a product.
  std::int64_t tile = 0;
  /// How many tiles of a product keep one unit busy. A product with fewer splits its depth.
  std::int64_t tiles = 0;
  /// The least depth of such a part.
  std::int64_t part_depth = 0;
  /// How many threads of a fold keep one unit busy, and how many loads each has in flight.
  std::int64_t fold_threads = 0;
  std::int64_t fold_loads = 0;
  /// The rows of a tile of attention, and how many of those tiles keep one unit busy.
  std::int64_t attention_rows = 0;
  std::int64_t attention_tiles = 0;

  friend bool operator==(const LaunchSizes&, const LaunchSizes&) = default;
};

/// What a row is chosen by.
struct DeviceKind {
  /// Whether shaders work as suits a GPU.
  bool cooperative = true;
  bool discrete = false;
  /// The PCI or Khronos number of the vendor.
  std::uint32_t vendor = 0;
  /// 0 if the driver does not tell.
  std::int64_t units = 0;
};

LaunchSizes launch_sizes(const DeviceKind& kind);

/// Sets the numbers that `row` names. `source` says in an error where the text came from.
void override_sizes(LaunchSizes& sizes, std::string_view row, std::string_view source);

std::string to_text(const LaunchSizes& sizes);

/// Calls `f` with each word between commas.
template <class F>
void for_each_word(std::string_view list, const F& f) {
  for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(',', begin), list.size());
    f(list.substr(begin, end - begin));
  }
}

}  // namespace reel::vk
