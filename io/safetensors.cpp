// The format: a little-endian 64-bit length, that many bytes of JSON, then the tensors' bytes. The JSON maps
// each name to its dtype, shape and range of bytes, and "__metadata__" to strings.

#include <reel/io/safetensors.hpp>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <reel/detail/sizes.hpp>
#include <reel/storage.hpp>

#include "checksum.hpp"
#include "formats.hpp"
#include "reading.hpp"
#include "staging.hpp"
#include "stored_type.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* metadata_key = "__metadata__";

struct TypeName {
  std::string_view name;
  StoredType type;
};

/// Of those that become one dtype, the first is the one that is written.
constexpr auto type_names = std::to_array<TypeName>({
    {"BOOL", {DType::boolean}},
    {"U8", {DType::uint8}},
    {"I32", {DType::int32}},
    {"I64", {DType::int64}},
    {"F16", {DType::float16}},
    {"BF16", {DType::bfloat16}},
    {"F32", {DType::float32}},
    {"F64", {DType::float64}},
    {"C64", {DType::complex64}},
    {"I8", {DType::int32, Narrow::int8}},
    {"I16", {DType::int32, Narrow::int16}},
    {"U16", {DType::int32, Narrow::uint16}},
    {"U32", {DType::int64, Narrow::uint32}},
    {"U64", {DType::int64, Narrow::uint64}},
    {"F8_E4M3", {DType::float16, Narrow::float8_e4m3fn}},
    {"F8_E4M3FNUZ", {DType::float16, Narrow::float8_e4m3fnuz}},
    {"F8_E5M2", {DType::float16, Narrow::float8_e5m2}},
    {"F8_E5M2FNUZ", {DType::float16, Narrow::float8_e5m2fnuz}},
    {"F8_E8M0", {DType::bfloat16, Narrow::float8_e8m0fnu}},
});

/// A tensor as the header describes it.
struct Entry {
  std::string name;
  StoredType type;
  Shape shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

Json read_header(const InputFile& file, const LoadOptions& options, std::uint64_t& length) {
  const std::string start = read_start(file, 9);
  if (!start.empty() && start.size() < 9) refuse(file.path(), "the file is truncated within its header");
  if (!start.ends_with('{')) refuse_format(file, "a safetensors file");
  file.read(0, &length, sizeof(length));
  if (length > file.size() - 8)
    refuse(file.path(), "the file is truncated: its header takes ", std::to_string(length),
           " bytes, and the file has ", file.size());
  check_header_size(file.path(), length, options.limits);
  std::string text(length, '\0');
  file.read(8, text.data(), text.size());
  check_nesting(file.path(), text, options.limits);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    refuse(file.path(), "its header is not valid JSON: ", error.what());
  }
}

Entry parse_entry(const fs::path& path, const std::string& name, const Json& json) {
  const std::string what = "tensor " + quote(name);
  const auto sizes = [&](const char* key) {
    const auto found = json.find(key);
    const auto is_size = [](const Json& value) {
      return value.is_number_unsigned() && value.get<std::int64_t>() >= 0;
    };
    if (found == json.end() || !found->is_array() || !std::all_of(found->begin(), found->end(), is_size)) {
      refuse(path, what, " has no valid ", key);
    }
    return found->get<std::vector<std::int64_t>>();
  };
  const auto dtype = json.find("dtype");
  if (dtype == json.end() || !dtype->is_string()) refuse(path, what, " has no valid dtype");
  const auto* known = std::ranges::find(type_names, dtype->get<std::string>(), &TypeName::name);
  if (known == type_names.end())
    refuse(path, what, " has the dtype ", quote(dtype->get<std::string>()), ", which Reel cannot read");
  const std::vector<std::int64_t> shape = sizes("shape");
  if (shape.size() > max_rank)
    refuse(path, what, " has ", shape.size(), " axes, and a tensor can have at most ", max_rank);
  const std::vector<std::int64_t> offsets = sizes("data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) refuse(path, what, " has no valid data_offsets");

  Entry entry{name, known->type, shape, static_cast<std::uint64_t>(offsets[0]),
              static_cast<std::uint64_t>(offsets[1])};
  if (const std::uint64_t bytes = stored_bytes(path, what, entry.shape, entry.type);
      bytes != entry.end - entry.begin) {
    refuse(path, what, " of shape ", entry.shape, " takes ", bytes, " bytes, but its offsets span ",
           entry.end - entry.begin);
  }
  return entry;
}

Metadata parse_metadata(const fs::path& path, const Json& json) {
  if (json.is_null()) return {};
  if (!json.is_object() ||
      !std::all_of(json.begin(), json.end(), [](const Json& value) { return value.is_string(); })) {
    refuse(path, "its metadata is not a map of strings");
  }
  return json.get<Metadata>();
}

/// Sorts the entries as they lie in the file, whose data they must cover exactly. So they need no more memory
/// than the file's size allows, and none is lost to a repeated name.
void check_ranges(const fs::path& path, std::vector<Entry>& entries, std::uint64_t available) {
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  const Entry* previous = nullptr;
  std::uint64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.end > available) {
      refuse(path, "the file is truncated: tensor ", quote(entry.name), " ends at byte ", entry.end,
             " of the data, which has ", available);
    }
    if (entry.begin == entry.end) continue;
    if (previous != nullptr && entry.begin < previous->end)
      refuse(path, "tensors ", quote(previous->name), " and ", quote(entry.name), " overlap");
    previous = &entry;
    covered += entry.end - entry.begin;
  }
  if (covered < available)
    refuse(path, "the file is corrupt: ", available - covered, " bytes of its data belong to no tensor");
}

/// The pool rounds a block up by as much as a quarter, and a huge page would make that unused part resident.
/// Small blocks have no huge pages, large ones lose little, and a process may have only so many mappings.
void keep_tight(const Tensor& tensor, std::size_t tensors_in_file) {
  const std::size_t bytes = detail::byte_size(tensor);
  if (bytes >= 256U << 10U && bytes < 64U << 20U && tensors_in_file <= 8192)
    prefer_small_pages(storage::address(tensor), bytes);
}

}  // namespace

// No header is as long as 2^32 bytes.
bool is_safetensors(std::string_view start) {
  return start.size() > 8 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

Contents read_safetensors(const InputFile& file, const LoadOptions& options) {
  const fs::path& path = file.path();
  std::uint64_t header_bytes = 0;
  const Json header = read_header(file, options, header_bytes);
  Contents result;
  std::vector<Entry> entries;
  for (auto item = header.begin(); item != header.end(); ++item) {
    if (item.key() == metadata_key) {
      result.metadata = parse_metadata(path, item.value());
    } else {
      entries.push_back(parse_entry(path, item.key(), item.value()));
    }
  }
  check_ranges(path, entries, file.size() - 8 - header_bytes);

  const Destination destination(options.device);
  for (const Entry& entry : entries) {
    if (options.select && !options.select(entry.name)) continue;
    std::uint64_t offset = 8 + header_bytes + entry.begin;
    const auto read = [&](const Tensor& part) {
      const std::size_t bytes = part.size() * entry.type.bytes();
      keep_tight(part, entries.size());
      file.read(std::exchange(offset, offset + bytes), storage::address(part), bytes);
      decode_in_place(part, entry.type, false);
      check_lossless(path, "tensor " + quote(entry.name), part, entry.type);
    };
    result.tensors.emplace(entry.name, destination.fill(entry.shape, entry.type.dtype, read));
    result.stored_dtypes.emplace(entry.name, entry.type.name());
  }
  return result;
}

Safetensors load_safetensors(const fs::path& path, const LoadOptions& options) {
  Contents contents = read_safetensors(InputFile(path), options);
  return {std::move(contents.tensors), std::move(contents.metadata)};
}

void save_safetensors(const fs::path& path, const NamedTensors& tensors, const Metadata& metadata) {
  std::vector<const NamedTensors::value_type*> order;
  for (const auto& named : tensors) {
    if (named.first == metadata_key) refuse(path, "the format keeps the name ", metadata_key, " for itself");
    if (!named.second.defined()) refuse(path, "tensor '", named.first, "' is undefined");
    order.push_back(&named);
  }
  // The widest first, so that every tensor is aligned for those who map the file.
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* named) { return size_of(named->second.dtype()); });

  Json header = Json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  if (metadata.contains(checksum_key)) header[metadata_key][checksum_key] = checksum_of(tensors);
  std::uint64_t offset = 0;
  for (const auto* named : order) {
    const auto& [name, tensor] = *named;
    const auto* type =
        std::ranges::find(type_names, tensor.dtype(), [](const TypeName& known) { return known.type.dtype; });
    if (type == type_names.end()) detail::fail("save", "safetensors has no type for ", tensor.dtype());
    header[name] = {{"dtype", type->name},
                    {"shape", std::vector<std::int64_t>(tensor.shape().begin(), tensor.shape().end())},
                    {"data_offsets", {offset, offset + detail::byte_size(tensor)}}};
    offset += detail::byte_size(tensor);
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::exception&) {
    refuse(path, "names and metadata must be UTF-8");
  }
  text.resize((text.size() + 7) / 8 * 8, ' ');

  AtomicFile file(path);
  const std::uint64_t length = text.size();
  file.write(&length, sizeof(length));
  file.write(text.data(), text.size());
  for (const auto* named : order) {
    const Tensor host = on_host(named->second);
    file.write(storage::address(host), detail::byte_size(host));
  }
  file.commit();
}

}  // namespace reel::io
