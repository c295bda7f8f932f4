// A manifest is a list of groups. The shards of a group are one stream of bytes, in which its weights follow
// each other without gaps.

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/storage.hpp>

#include "../model/folder.hpp"
#include "../reading.hpp"
#include "../stored_type.hpp"
#include "../text.hpp"
#include "weights.hpp"

namespace reel::io::tfjs {
namespace {

namespace fs = std::filesystem;

/// Where a model's shards are: beside it, or in memory.
class Shards {
 public:
  Shards(const fs::path& model, const TfjsShards* in_memory) : in_memory_(in_memory) {
    if (in_memory == nullptr) folder_.emplace(model);
  }

  std::unique_ptr<InputFile> open(const std::string& name) const {
    if (folder_) return std::make_unique<InputFile>(folder_->admit("shard", name));
    const auto found = in_memory_->find(name);
    if (found == in_memory_->end()) reject("the shard '", name, "' is not among those that were given");
    return std::make_unique<InputFile>(found->second, path_from_utf8(name));
  }

  /// Opens one that has not been listed before, or a small file could stand for any number of bytes.
  std::unique_ptr<InputFile> open_new(const std::string& name) {
    std::unique_ptr<InputFile> file = open(name);
    if (!seen_.insert(folder_ ? real_path(file->path()) : file->path()).second)
      reject("the shard '", name, "' is listed twice");
    return file;
  }

 private:
  const TfjsShards* in_memory_;
  std::optional<ModelFolder> folder_;
  std::set<fs::path> seen_;
};

/// The bytes of one group.
class Stream {
 public:
  Stream(Shards& source, const Field& paths) : source_(source) {
    for (const Field& name : paths.items()) {
      const std::unique_ptr<InputFile> file = source.open_new(name.text());
      check_is_data(*file, "a weight shard");
      shards_.emplace_back(name.text(), file->size());
      left_ += file->size();
    }
  }

  /// Call it before allocating that much.
  void expect(std::uint64_t bytes) const {
    if (bytes > left_)
      reject("a shard is truncated: ", bytes, " more bytes are needed, and ", names(), " only ", left_);
  }

  void read(std::byte* to, std::uint64_t bytes) {
    expect(bytes);
    left_ -= bytes;
    while (bytes > 0) {
      const auto& [name, size] = shards_[index_];
      if (!file_) file_ = source_.open(name);
      const std::uint64_t part = std::min(bytes, size - offset_);
      file_->read(offset_, to, part);
      to += part;
      bytes -= part;
      offset_ += part;
      if (offset_ < size) continue;
      file_.reset();
      offset_ = 0;
      ++index_;
    }
  }

  /// Notes that a weight took so many bytes less for its quantization.
  void note_saving(std::uint64_t bytes) { saved_ += bytes; }

  /// Shards may be padded, or hold weights that were cut from the manifest. But the converter gives them the
  /// same names with and without quantization, so those get mixed up.
  void check_rest() const {
    constexpr std::uint64_t most_padding = 3;
    if (left_ > most_padding && left_ == saved_)
      reject("the manifest describes quantized weights, and ", names(), " the size of unquantized ones");
  }

 private:
  std::string names() const {
    if (shards_.empty()) return "the group has";
    const std::string& first = shards_.front().first;
    return shards_.size() == 1 ? first + " has" : first + " to " + shards_.back().first + " have";
  }

  const Shards& source_;
  std::vector<std::pair<std::string, std::uint64_t>> shards_;
  std::unique_ptr<InputFile> file_;
  std::size_t index_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t left_ = 0;
  std::uint64_t saved_ = 0;
};

Tensor allocate(const Shape& shape, DType dtype) {
  return storage::allocate(cpu().backend(), {shape, dtype}, "load_tfjs");
}

/// Each string is a 32-bit length and that many bytes.
Tensor read_strings(Stream& stream, std::int64_t count) {
  std::vector<std::byte> bytes;
  const auto append = [&](std::size_t size) {
    stream.expect(size);
    bytes.resize(bytes.size() + size);
    stream.read(bytes.data() + bytes.size() - size, size);
  };
  for (std::uint32_t length = 0; count-- > 0; append(length)) {
    append(sizeof(length));
    std::copy_n(bytes.end() - sizeof(length), sizeof(length), reinterpret_cast<std::byte*>(&length));
  }
  Tensor tensor = allocate(bytes.size(), DType::uint8);
  std::ranges::copy(bytes, storage::address(tensor));
  return tensor;
}

/// In float64, as JavaScript computes it, and so in parts.
Tensor dequantized(const Tensor& codes, const Field& quantization, DType dtype) {
  constexpr std::int64_t part_size = 1 << 16;
  const double scale = quantization["scale"].number();
  const double least = quantization["min"].number();
  Tensor result = allocate(codes.shape(), dtype);
  for (std::int64_t first = 0; first < codes.size(); first += part_size) {
    const Layout part{{std::min(part_size, codes.size() - first)}, {1}, first};
    Tensor values = cast(storage::view(codes, part), DType::float64) * scale + least;
    if (dtype == DType::int32) values = floor(std::move(values) + 0.5);
    cpu().backend().copy(cast(values, dtype), storage::view(result, part));
  }
  return result;
}

/// `dtype` is what a weight decodes to, and `quantization.dtype` is what the shard holds.
Weight read_weight(const fs::path& path, Stream& stream, const Field& entry) {
  if (!entry["shape"].is_list()) reject("shape must be a list");
  const Shape shape = entry["shape"].dims();
  stored_bytes(path, "weight '" + entry["name"].text() + "'", shape, {});
  if (entry["dtype"].text() == "string")
    return {entry["name"].text(), read_strings(stream, shape.product()), shape};

  const auto dtype = choose<DType>("dtype", entry["dtype"].text(),
                                   {{"float32", DType::float32},
                                    {"int32", DType::int32},
                                    {"bool", DType::boolean},
                                    {"complex64", DType::complex64}});
  const Field quantization = entry["quantization"];
  StoredType stored{dtype};
  if (quantization.present()) {
    stored = choose<StoredType>("the dtype of a quantization", quantization["dtype"].text(),
                                {{"uint8", {DType::uint8}},
                                 {"uint16", {DType::int32, Narrow::uint16}},
                                 {"float16", {DType::float16}}});
    if (dtype != DType::float32 && (dtype != DType::int32 || stored.dtype == DType::float16))
      reject(dtype, " cannot be quantized as ", quantization["dtype"].text());
  }
  const std::uint64_t bytes = static_cast<std::uint64_t>(shape.product()) * stored.bytes();
  stream.expect(bytes);
  Tensor value = allocate(shape, stored.dtype);
  stream.read(storage::address(value), bytes);
  stream.note_saving(value.size() * size_of(dtype) - bytes);
  decode_in_place(value, stored, false);
  if (quantization.present() && stored.dtype != DType::float16)
    value = dequantized(value, quantization, dtype);
  return {entry["name"].text(), cast(value, dtype)};
}

}  // namespace

std::vector<Weight> read_weights(const fs::path& path, const Field& manifest, const TfjsShards* in_memory) {
  Shards shards(path, in_memory);
  std::vector<Weight> weights;
  std::set<std::string_view> names;
  for (const Field& group : manifest.items()) {
    Stream stream(shards, group["paths"]);
    for (const Field& entry : group["weights"].items()) {
      const std::string& name =
          within("a weight", [&]() -> const std::string& { return entry["name"].text(); });
      Weight weight = within("weight '" + name + "'", [&] { return read_weight(path, stream, entry); });
      if (entry["group"].text("") == "optimizer") continue;
      if (!names.insert(name).second) reject("two weights are named '", name, "'");
      weights.push_back(std::move(weight));
    }
    stream.check_rest();
  }
  return weights;
}

}  // namespace reel::io::tfjs
