// An .npy file is a mark, a version, the header's length, the header and the elements. An .npz file is a zip
// archive of them.

#include <reel/io/numpy.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/storage.hpp>

#include "byte_reader.hpp"
#include "formats.hpp"
#include "npy_header.hpp"
#include "staging.hpp"
#include "stored_type.hpp"
#include "text.hpp"
#include "zip.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view suffix = ".npy";

/// The `size` bytes of one array: a file, or a member of an archive.
class ArraySource {
 public:
  ArraySource(const InputFile& file, std::string name, std::uint64_t size, ReadNext read_next)
      : path(file.path()), what(std::move(name)), read_next_(std::move(read_next)), left_(size) {}

  std::uint64_t left() const noexcept { return left_; }

  void read(void* to, std::uint64_t bytes) {
    if (bytes > left_ || read_next_(to, bytes) < bytes)
      refuse(path, "the file is truncated: ", what, " breaks off");
    left_ -= bytes;
  }

  std::string read_text(std::uint64_t bytes) {
    std::string text(std::min(bytes, left_), '\0');
    read(text.data(), bytes);
    return text;
  }

  const fs::path& path;
  const std::string what;

 private:
  ReadNext read_next_;
  std::uint64_t left_;
};

NpyHeader read_header(ArraySource& source, const Limits& limits) {
  const std::string start = source.read_text(magic.size() + 2);
  if (!start.starts_with(magic)) refuse(source.path, source.what, " is not in the .npy format");
  const int version = static_cast<unsigned char>(start[magic.size()]);
  if (version < 1 || version > 3)
    refuse(source.path, source.what, " has version ", version, " of the .npy format; expected 1 to 3");
  std::uint32_t length = 0;
  source.read(&length, version == 1 ? 2 : 4);
  check_header_size(source.path, length, limits);
  return parse_npy_header(source.path, source.what, source.read_text(length));
}

void read_array(ArraySource& source, const std::string& name, const LoadOptions& options,
                Contents& contents) {
  NpyHeader header = read_header(source, options.limits);
  const std::string_view stored_dtype = header.type.name();
  const bool pairs = header.type.dtype == DType::complex128 && !options.complex128;
  if (pairs) header.type.dtype = DType::float64;
  const int rank = header.shape.size();
  if (pairs && rank == max_rank)
    refuse(source.path, source.what, " is complex128 and has no axis to spare for the two parts");
  Shape stored = header.shape;
  if (header.fortran_order) std::reverse(stored.begin(), stored.end());
  if (pairs) stored.push_back(2);
  const std::uint64_t bytes = stored_bytes(source.path, source.what, stored, header.type);
  if (bytes != source.left()) {
    refuse(source.path,
           bytes > source.left() ? "the file is truncated: " : "there is too much data: ", source.what,
           " of shape ", header.shape, " takes ", bytes, " bytes, and ", source.left(), " are there");
  }

  const Destination destination(options.device);
  const auto read = [&](const Tensor& part) {
    source.read(storage::address(part), part.size() * header.type.bytes());
    decode_in_place(part, header.type, header.big_endian);
    check_lossless(source.path, source.what, part, header.type);
  };
  // Reordering is for the host, which can do it in every dtype and size.
  Tensor tensor = Destination(header.fortran_order ? destination.host : destination.device)
                      .fill(stored, header.type.dtype, read);
  if (header.fortran_order) {
    Layout layout = tensor.layout();
    std::reverse(layout.shape.begin(), layout.shape.begin() + rank);
    std::reverse(layout.strides.begin(), layout.strides.begin() + rank);
    tensor = storage::dense(storage::view(tensor, layout));
  }
  contents.tensors[name] = tensor.to(destination.device);
  contents.stored_dtypes[name] = stored_dtype;
}

/// Refuses the archives that are often mistaken for .npz files.
void check_kind(const fs::path& path, const std::vector<ZipMember>& members) {
  for (const ZipMember& member : members) {
    if (member.name.ends_with("data.pkl")) {
      refuse(path,
             "it is a pickle from torch.save, which could run any code; save the state dict with "
             "safetensors.torch.save_file");
    }
    if (member.name == "xl/workbook.xml") refuse(path, "it is an Excel workbook; save it as CSV");
  }
}

/// An array as it is written.
struct Encoded {
  Encoded(const fs::path& path, std::string_view what, const Tensor& tensor) {
    if (!tensor.defined()) refuse(path, what, " is undefined");
    if (tensor.dtype() == DType::bfloat16) {
      elements = storage::allocate(cpu().backend(), {tensor.shape(), DType::float32}, "save");
      tensor.copy_to(std::span(storage::address<float>(elements), elements.size()));
    } else {
      elements = on_host(tensor);
    }
    // Spaces and a newline pad the header, so that the elements start at a multiple of 64.
    constexpr std::size_t before = magic.size() + 4;
    std::string literal = format_npy_header(elements.dtype(), elements.shape());
    literal.resize((before + literal.size() + 64) / 64 * 64 - before, ' ');
    literal.back() = '\n';
    header = std::string(magic) + '\1' + '\0' + static_cast<char>(literal.size() % 256) +
             static_cast<char>(literal.size() / 256) + literal;
  }

  std::array<std::string_view, 2> parts() const {
    return {header,
            {storage::address<char>(elements), static_cast<std::size_t>(detail::byte_size(elements))}};
  }

  std::string header;
  Tensor elements;
};

/// The parts of `encoded`, one after the other.
ReadNext stream_of(Encoded encoded) {
  return [encoded = std::move(encoded), position = std::size_t{0}](void* to, std::size_t bytes) mutable {
    const auto [header, elements] = encoded.parts();
    std::size_t count = header.substr(std::min(position, header.size())).copy(static_cast<char*>(to), bytes);
    if (count < bytes)
      count += elements.copy(static_cast<char*>(to) + count, bytes - count, position + count - header.size());
    position += count;
    return count;
  };
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with(magic); }
bool is_npz(std::string_view start) { return start.starts_with("PK\3\4") || start.starts_with("PK\5\6"); }

Contents read_npy(const InputFile& file, const LoadOptions& options) {
  const std::string start = read_start(file, magic.size());
  if (start.empty() || !magic.starts_with(start)) refuse_format(file, "an .npy file");
  ByteReader reader(file);
  ArraySource source(file, "the array", file.size(), std::bind_front(&ByteReader::read, &reader));
  Contents contents;
  read_array(source, "", options, contents);
  return contents;
}

Contents read_npz(const InputFile& file, const LoadOptions& options) {
  const fs::path& path = file.path();
  if (!is_npz(read_start(file, 4))) refuse_format(file, "an .npz file");
  ZipReader archive(file, options.limits);
  std::vector<ZipMember> members = archive.members();
  check_kind(path, members);
  for (ZipMember& member : members) {
    if (member.name.ends_with(suffix)) member.name.resize(member.name.size() - suffix.size());
  }
  // Folders, and what macOS adds to an archive, are no arrays.
  std::erase_if(members, [&](const ZipMember& member) {
    return (member.name.ends_with('/') && member.size == 0) || member.name.starts_with("__MACOSX/") ||
           member.name.ends_with(".DS_Store") || (options.select && !options.select(member.name));
  });
  std::uint64_t decompressed = 0;
  for (const ZipMember& member : members) {
    if (!member.deflated) continue;
    check_decompressed_size(path, member.size, options.limits);
    check_decompressed_size(path, decompressed += member.size, options.limits);
  }

  Contents contents;
  for (const ZipMember& member : members) {
    const std::string what = "array " + quote(member.name);
    ArraySource source(file, what, member.size, archive.open(member, what));
    if (contents.tensors.contains(member.name)) refuse(path, what, " is there twice");
    read_array(source, member.name, options, contents);
  }
  return contents;
}

Tensor load_npy(const fs::path& path, const LoadOptions& options) {
  return read_npy(InputFile(path), options).tensors.at("");
}

Tensor load_npy(std::span<const std::byte> bytes, const LoadOptions& options) {
  return read_npy(InputFile(bytes), options).tensors.at("");
}

NamedTensors load_npz(const fs::path& path, const LoadOptions& options) {
  return read_npz(InputFile(path), options).tensors;
}

NamedTensors load_npz(std::span<const std::byte> bytes, const LoadOptions& options) {
  return read_npz(InputFile(bytes), options).tensors;
}

void save_npy(const fs::path& path, const Tensor& tensor) {
  const Encoded encoded(path, "the tensor", tensor);
  AtomicFile file(path);
  for (const std::string_view part : encoded.parts()) file.write(part.data(), part.size());
  file.commit();
}

void save_npz(const fs::path& path, const NamedTensors& tensors, const NpzOptions& options) {
  std::vector<NewZipMember> members;
  for (const auto& named : tensors) {
    const auto open = [&] { return stream_of(Encoded(path, "tensor " + quote(named.first), named.second)); };
    members.push_back({named.first + std::string(suffix), open});
  }
  write_zip(path, members, options.compress);
}

}  // namespace reel::io
