#include <reel/io/idx.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <system_error>

#include <reel/default_device.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/view.hpp>
#include <reel/storage.hpp>

#include "byte_reader.hpp"
#include "formats.hpp"
#include "reading.hpp"
#include "staging.hpp"
#include "stored_type.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

struct IdxType {
  unsigned code;
  StoredType type;
};

constexpr auto idx_types = std::to_array<IdxType>({
    {0x08, {DType::uint8}},
    {0x09, {DType::int32, Narrow::int8}},
    {0x0b, {DType::int32, Narrow::int16}},
    {0x0c, {DType::int32}},
    {0x0d, {DType::float32}},
    {0x0e, {DType::float64}},
});

std::optional<StoredType> type_of(unsigned code) {
  const auto* known = std::ranges::find(idx_types, code, &IdxType::code);
  return known == idx_types.end() ? std::nullopt : std::optional(known->type);
}

/// The file of one part, under any of the names that downloading and unpacking give it.
fs::path find_file(const fs::path& folder, Split split, const std::string& contents,
                   const std::string& kind) {
  const std::string stem = (split == Split::train ? "train-" : "t10k-") + contents;
  const std::string usual = stem + "-" + kind;
  std::error_code error;
  if (!fs::is_directory(folder, error))
    refuse(folder, fs::exists(folder, error) ? "it is not a folder" : "there is no such folder",
           "; expected one with ", usual, " in it");
  const std::string dotted = stem + "." + kind;
  for (const std::string& name : {usual, usual + ".gz", dotted, dotted + ".gz"}) {
    if (fs::exists(folder / name, error) && !fs::is_directory(folder / name, error)) return folder / name;
  }
  refuse(folder / usual, "there is no such file, with or without .gz");
}

}  // namespace

bool is_idx(std::string_view start) {
  return start.starts_with("\x1f\x8b") || (start.size() > 2 && start[0] == 0 && start[1] == 0 &&
                                           type_of(static_cast<unsigned char>(start[2])));
}

Contents read_idx(const InputFile& file, const LoadOptions& options) {
  const fs::path& path = file.path();
  ByteReader reader(file);
  std::array<unsigned char, 4> word{};
  const bool whole = reader.read(word.data(), word.size()) == word.size();
  const std::optional<StoredType> type = type_of(word[2]);
  if (word[0] != 0 || word[1] != 0 || file.size() == 0 || (whole && !type))
    refuse_format(file, "an IDX file");
  if (!whole || !type) refuse(path, "the file is truncated within its header");
  const int rank = word[3];
  if (rank > max_rank) refuse(path, "it has ", rank, " axes, and a tensor can have at most ", max_rank);

  Shape shape;
  while (shape.size() < rank) {
    if (reader.read(word.data(), word.size()) < word.size())
      refuse(path, "the file is truncated within its header");
    shape.push_back(std::int64_t{word[0]} << 24U | word[1] << 16U | word[2] << 8U | word[3]);
  }
  const std::uint64_t bytes = stored_bytes(path, "it", shape, *type);
  if (bytes > reader.most_bytes())
    refuse(path, "the file is truncated: shape ", shape, " takes ", bytes, " bytes, and the file has ",
           file.size());
  if (reader.compressed()) check_decompressed_size(path, bytes, options.limits);

  const Destination destination(options.device);
  const Tensor tensor = destination.allocate(shape, type->dtype);
  const std::size_t found = reader.read(storage::address(tensor), bytes);
  if (found < bytes)
    refuse(path, "the file is truncated: shape ", shape, " takes ", bytes, " bytes, and only ", found,
           " are there");
  // Reading on also verifies a gzip stream's checksum.
  if (reader.read(word.data(), 1) != 0) refuse(path, "there is more data than its shape ", shape, " takes");
  decode_in_place(tensor, *type, true);
  return {{{"", tensor.to(destination.device)}}, {{"", std::string(type->name())}}};
}

Tensor load_idx(const fs::path& path, const LoadOptions& options) {
  return read_idx(InputFile(path), options).tensors.at("");
}

Tensor load_idx(std::span<const std::byte> bytes, const LoadOptions& options) {
  return read_idx(InputFile(bytes), options).tensors.at("");
}

LabelledImages load_mnist(const fs::path& folder, Split split, const MnistOptions& options) {
  const fs::path image_path = find_file(folder, split, "images", "idx3-ubyte");
  const fs::path label_path = find_file(folder, split, "labels", "idx1-ubyte");
  const LoadOptions on_cpu{.device = cpu(), .limits = options.limits};
  const Tensor images = load_idx(image_path, on_cpu);
  if (images.dtype() != DType::uint8 || images.rank() != 3 || images.size() == 0) {
    refuse(image_path, "it holds ", images.dtype(), " ", images.shape(),
           "; expected images: uint8 [count, height, width]");
  }
  if (!options.size.empty() && images.shape().slice(1, 3) != options.size) {
    refuse(image_path, "its images are ", images.shape().slice(1, 3), "; expected ", options.size);
  }
  const Tensor labels = load_idx(label_path, on_cpu);
  if (labels.dtype() != DType::uint8 || labels.shape() != Shape{images.shape()[0]}) {
    refuse(label_path, "it holds ", labels.dtype(), " ", labels.shape(), "; expected labels: uint8 [",
           images.shape()[0], "], one for each image in ", utf8_of(image_path.filename()));
  }
  const int highest =
      *std::max_element(labels.data<std::uint8_t>(), labels.data<std::uint8_t>() + labels.size());
  if (highest >= options.classes)
    refuse(label_path, "it has the label ", highest, "; expected 0 to ", options.classes - 1);
  return {expand_dims(images, -1), cast(labels, DType::int32)};
}

}  // namespace reel::io
