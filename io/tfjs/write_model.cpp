// Two files cannot be replaced in one step. So the shard is named after its contents, and never replaces
// other weights: the model changes when model.json does.

#include <zlib.h>

#include <algorithm>
#include <system_error>

#include <nlohmann/json.hpp>

#include <reel/detail/sizes.hpp>
#include <reel/ops/cast.hpp>
#include <reel/storage.hpp>

#include "../reading.hpp"
#include "../staging.hpp"
#include "../text.hpp"
#include "weights.hpp"

namespace reel::io::tfjs {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view hex_digits = "0123456789abcdef";

std::string shard_name(const fs::path& path, std::uint32_t checksum) {
  std::string name = utf8_of(path.stem()) + ".";
  std::ranges::replace(name, ':', '-');
  for (int shift = 28; shift >= 0; shift -= 4) name += hex_digits[(checksum >> shift) & 15U];
  return name + ".bin";
}

/// The shard of the model at `path`, if `write_model` wrote that; else empty.
std::string own_shard(const fs::path& path) try {
  const InputFile file(path);
  const Limits limits;
  check_header_size(path, file.size(), limits);
  const std::string text = read_all(file);
  check_json_tree(path, text, limits);
  const Json document = parse_json(text);
  const std::string name = Field(&document, "")["weightsManifest"].at(0)["paths"].at(0).text();
  const std::string pattern = shard_name(path, 0);
  const std::size_t digits = pattern.size() - 12;
  const bool ours = name.size() == pattern.size() && name.starts_with(pattern.substr(0, digits)) &&
                    name.find_first_not_of(hex_digits, digits) == digits + 8 && name.ends_with(".bin");
  return ours ? name : "";
} catch (const Error&) {
  return "";
}

}  // namespace

void write_model(const fs::path& path, Json document, std::vector<Weight> weights) {
  Json entries = Json::array();
  uLong checksum = 0;
  for (Weight& weight : weights) {
    weight.value = on_host(weight.value);
    if (weight.value.dtype() == DType::float64) weight.value = cast(weight.value, DType::float32);
    if (weight.value.size() > 0)
      checksum = crc32_z(checksum, storage::address<Bytef>(weight.value), detail::byte_size(weight.value));
    entries.push_back(
        Json::object({{"name", weight.name},
                      {"shape", weight.strings.value_or(weight.value.shape())},
                      {"dtype", weight.strings ? "string" : std::string(to_string(weight.value.dtype()))}}));
  }
  const std::string shard = shard_name(path, static_cast<std::uint32_t>(checksum));
  // An old manifest is replaced however its key is spelt, since that is the one that a reader finds.
  const std::string key(Field(&document, "")["weightsManifest"].name());
  document[key] =
      Json::array({Json::object({{"paths", Json::array({shard})}, {"weights", std::move(entries)}})});
  const std::string text = document.dump(-1, ' ', false, Json::error_handler_t::replace);

  // A folder that cannot be made is reported when the file cannot.
  std::error_code ignored;
  const fs::path folder = path.parent_path();
  fs::create_directories(folder, ignored);
  const std::string replaced = own_shard(path);
  AtomicFile description(path);
  description.write(text.data(), text.size());
  AtomicFile data(folder / path_from_utf8(shard));
  for (const Weight& weight : weights)
    data.write(storage::address(weight.value), detail::byte_size(weight.value));
  data.commit();
  description.commit();
  if (!replaced.empty() && replaced != shard) fs::remove(folder / path_from_utf8(replaced), ignored);
}

}  // namespace reel::io::tfjs
