// The format: a little-endian 64-bit length, that many bytes of JSON, then the tensors' bytes. The JSON maps
// each name to its dtype, shape and range of bytes, and "__metadata__" to strings.

#include <reel/io/safetensors.hpp>

#include <algorithm>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <reel/detail/sizes.hpp>
#include <reel/ops/complex.hpp>
#include <reel/storage.hpp>

#include "checksum.hpp"
#include "formats.hpp"
#include "reading.hpp"
#include "safetensors_header.hpp"
#include "staging.hpp"
#include "stored_type.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// The format has no complex128. Such a tensor is stored as pairs of float64, and marked by this key of the
/// metadata.
std::string complex_mark(const std::string& name) { return "reel.complex128/" + name; }

void restore_complex(Contents& contents) {
  for (auto& [name, tensor] : contents.tensors) {
    const bool pairs = tensor.dtype() == DType::float64 && tensor.rank() > 0 && tensor.shape(-1) == 2;
    if (pairs && contents.metadata.erase(complex_mark(name)) > 0) tensor = view_as_complex(tensor);
  }
}

Safetensors as_safetensors(Contents contents) {
  return {std::move(contents.tensors), std::move(contents.metadata)};
}

}  // namespace

// No header is as long as 2^32 bytes.
bool is_safetensors(std::string_view start) {
  return start.size() > 8 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

Contents read_safetensors(const InputFile& file, const LoadOptions& options) {
  const fs::path& path = file.path();
  SafetensorsHeader header = read_safetensors_header(file, options.limits);
  Contents result{.metadata = std::move(header.metadata)};

  const Destination destination(options.device);
  const std::size_t count = header.entries.size();
  for (; !header.entries.empty(); header.entries.pop_front()) {
    const SafetensorsEntry& entry = header.entries.front();
    if (options.select && !options.select(entry.name)) continue;
    std::uint64_t offset = header.data_start + entry.begin;
    const auto read = [&](const Tensor& part) {
      const std::size_t bytes = part.size() * entry.type.bytes();
      keep_tight(part, count);
      file.read(std::exchange(offset, offset + bytes), storage::address(part), bytes);
      decode_in_place(part, entry.type, false);
      check_lossless(path, "tensor " + quote(entry.name), part, entry.type);
    };
    result.tensors.emplace(entry.name, destination.fill(entry.shape, entry.type.dtype, read));
    result.stored_dtypes.emplace(entry.name, entry.type.name());
  }
  restore_complex(result);
  return result;
}

Safetensors load_safetensors(const fs::path& path, const LoadOptions& options) {
  return as_safetensors(read_safetensors(InputFile(path), options));
}

Safetensors load_safetensors(std::span<const std::byte> bytes, const LoadOptions& options) {
  return as_safetensors(read_safetensors(InputFile(bytes), options));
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
    const bool pairs = tensor.dtype() == DType::complex128;
    if (pairs) header[metadata_key][complex_mark(name)] = "";
    const Shape shape = pairs ? view_as_real(tensor).shape() : tensor.shape();
    header[name] = {{"dtype", safetensors_name(pairs ? DType::float64 : tensor.dtype())},
                    {"shape", std::vector<std::int64_t>(shape.begin(), shape.end())},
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
