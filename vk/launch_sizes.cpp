#include "launch_sizes.hpp"

#include <array>
#include <bit>
#include <charconv>

#include <reel/detail/message.hpp>

namespace reel::vk {
namespace {

constexpr std::uint32_t amd = 0x1002;
constexpr std::uint32_t nvidia = 0x10de;

/// Changes to `gpu_sizes`, for the devices of a vendor that have at least so many units.
struct TableRow {
  std::uint32_t vendor;
  std::int64_t least_units;
  std::string_view sizes;
};

// No row has been timed on a card: they follow from each architecture's registers and occupancy, and
// `./dev spills` checks that they fit. `./dev gpu-check --tune` prints a row for this table.

/// Within the registers of a phone's GPU.
constexpr std::string_view gpu_sizes =
    "tile=4096,tiles=8,part_depth=128,fold_threads=1024,fold_loads=4,attention_rows=32,attention_tiles=4";

/// Each row that applies is applied, in this order.
constexpr std::array table{
    TableRow{nvidia, 0, "tile=8192,tiles=3,attention_rows=64,attention_tiles=3"},
    // The L2 cache of a large card feeds its units only if they read less for each product.
    TableRow{nvidia, 64, "tile=16384,tiles=3,part_depth=64"},
    TableRow{amd, 0, "tile=8192,tiles=3,attention_rows=64"},
    TableRow{amd, 64, "part_depth=64"},
};

/// A software driver gives each thread a tile of its own, and runs a group on one core.
constexpr std::string_view cpu_sizes =
    "units=8,tile=4096,tiles=128,part_depth=256,fold_threads=128,fold_loads=1,attention_rows=32,attention_"
    "tiles=1";

/// For a driver that does not tell.
constexpr std::int64_t discrete_units = 32;
constexpr std::int64_t integrated_units = 8;

struct SizeField {
  std::string_view name;
  std::int64_t LaunchSizes::* member;
  std::int64_t least;
  std::int64_t most;
  bool power_of_two;
};

constexpr std::array size_fields{
    SizeField{"units", &LaunchSizes::units, 1, 4096, false},
    SizeField{"tile", &LaunchSizes::tile, 2048, 16384, true},
    SizeField{"tiles", &LaunchSizes::tiles, 1, 4096, false},
    SizeField{"part_depth", &LaunchSizes::part_depth, 16, 4096, false},
    SizeField{"fold_threads", &LaunchSizes::fold_threads, 1, 65536, false},
    SizeField{"fold_loads", &LaunchSizes::fold_loads, 1, 8, true},
    SizeField{"attention_rows", &LaunchSizes::attention_rows, 16, 64, true},
    SizeField{"attention_tiles", &LaunchSizes::attention_tiles, 1, 4096, false},
};

}  // namespace

LaunchSizes launch_sizes(const DeviceKind& kind) {
  constexpr std::string_view source = "the table";
  LaunchSizes sizes{.units = kind.units > 0 ? kind.units : kind.discrete ? discrete_units : integrated_units};
  override_sizes(sizes, kind.cooperative ? gpu_sizes : cpu_sizes, source);
  for (const TableRow& row : table) {
    if (kind.cooperative && row.vendor == kind.vendor && sizes.units >= row.least_units)
      override_sizes(sizes, row.sizes, source);
  }
  return sizes;
}

void override_sizes(LaunchSizes& sizes, std::string_view row, std::string_view source) {
  for_each_word(row, [&](std::string_view word) {
    const std::size_t equals = word.find('=');
    const auto* field = std::ranges::find(size_fields, word.substr(0, equals), &SizeField::name);
    if (field == size_fields.end() || equals == std::string_view::npos)
      detail::fail("vulkan", source, " has '", word, "'; expected entries of a row such as ", to_text(sizes));
    std::int64_t value = 0;
    const char* last = word.data() + word.size();
    if (std::from_chars(word.data() + equals + 1, last, value).ptr != last || value < field->least ||
        value > field->most ||
        (field->power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(value)))) {
      detail::fail("vulkan", source, " has '", word, "'; expected a ",
                   field->power_of_two ? "power of two" : "number", " from ", field->least, " to ",
                   field->most);
    }
    sizes.*field->member = value;
  });
}

std::string to_text(const LaunchSizes& sizes) {
  std::string text;
  for (const SizeField& field : size_fields)
    text += detail::join({text.empty() ? "" : ",", field.name, "=", sizes.*field.member});
  return text;
}

}  // namespace reel::vk
