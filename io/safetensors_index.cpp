// Hugging Face's model.safetensors.index.json, whose "weight_map" names the shard that holds each tensor.

#include <map>
#include <set>
#include <string>

#include <nlohmann/json.hpp>

#include "formats.hpp"
#include "reading.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

/// The names of the tensors in each shard.
std::map<std::string, std::set<std::string>> list_shards(const InputFile& file, const Limits& limits) {
  const std::filesystem::path& path = file.path();
  check_header_size(path, file.size(), limits);
  const std::string text = read_all(file);
  check_json_tree(path, text, limits);
  const auto index = nlohmann::json::parse(text, nullptr, false);
  if (index.is_discarded()) refuse(path, "it is truncated, or not valid JSON");
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object())
    refuse(path, "it is not an index of safetensors shards: it has no weight_map");

  std::map<std::string, std::set<std::string>> shards;
  for (const auto& entry : weight_map->items()) {
    // A cache keeps its shards as links, so only the name is confined to the folder.
    const std::string shard = entry.value().is_string() ? entry.value().get<std::string>() : "";
    if (shard.empty() || path_from_utf8(shard).filename() != path_from_utf8(shard))
      refuse(path, "the shard of tensor ", quote(entry.key()),
             " must be the name of a file beside the index");
    shards[shard].insert(entry.key());
  }
  return shards;
}

}  // namespace

Contents read_safetensors_index(const InputFile& file, const LoadOptions& options) {
  Contents all;
  for (auto& [shard, listed] : list_shards(file, options.limits)) {
    if (options.select) std::erase_if(listed, [&](const std::string& name) { return !options.select(name); });
    if (listed.empty()) continue;
    LoadOptions from_shard = options;
    from_shard.select = [&names = listed](const std::string& name) { return names.contains(name); };
    Contents part =
        read_safetensors(InputFile(file.path().parent_path() / path_from_utf8(shard)), from_shard);
    for (const std::string& name : listed) {
      if (!part.tensors.contains(name))
        refuse(file.path(), "it lists tensor ", quote(name), " in ", quote(shard),
               ", which does not have it");
    }
    all.tensors.merge(part.tensors);
    all.stored_dtypes.merge(part.stored_dtypes);
    all.metadata.merge(part.metadata);
  }
  return all;
}

}  // namespace reel::io
