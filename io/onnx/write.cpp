// Two files cannot be replaced in one step. So external data is named after its contents, and never replaces
// other weights: the model changes when the .onnx file does.

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <reel/ops.hpp>
#include <reel/storage.hpp>

#include "../staging.hpp"
#include "../text.hpp"
#include "document.hpp"

namespace reel::io::onnx {
namespace {

namespace fs = std::filesystem;

/// Protobuf reads no longer message.
constexpr std::uint64_t most_model_bytes = INT32_MAX;
/// Smaller tensors stay in the model, where shape inference needs them.
constexpr std::uint64_t least_external_bytes = 1024;
/// So that a runtime can map each.
constexpr std::uint64_t external_alignment = 4096;

std::uint64_t stored_size(const Constant& constant) {
  return info_of(constant.type).bytes(constant.value.size());
}

/// Calls `f(bytes, size)` with the elements as a file has them.
template <class F>
void with_stored(const Constant& constant, const F& f) {
  const TypeInfo& info = info_of(constant.type);
  Tensor x = on_host(constant.value);
  if (x.size() == 0) return;
  if (info.bits == 4) {
    const std::vector<Tensor> halves =
        unstack(reshape(pad(flatten(x), {{0, x.size() % 2}}) & 15, {-1, 2}), 1);
    x = halves[0] | left_shift(halves[1], 4);
  }
  x = cast(x, info.bits <= 8 ? DType::uint8 : info.stored.dtype);
  const auto* from = storage::address<const char>(x);
  const std::size_t width = info.bytes(1);
  if (width == size_of(x.dtype())) return f(from, stored_size(constant));
  std::string narrowed;
  for (std::int64_t i = 0; i < x.size(); ++i, from += size_of(x.dtype())) narrowed.append(from, width);
  f(narrowed.data(), narrowed.size());
}

/// A message whose tensors are not yet turned into bytes.
struct Rope {
  struct Piece {
    std::string text{};
    const Constant* then = nullptr;
  };

  void add(std::string_view text, const Constant* then = nullptr) {
    if (pieces.empty() || pieces.back().then != nullptr) pieces.emplace_back();
    pieces.back().text += text;
    pieces.back().then = then;
    size += text.size() + (then != nullptr ? stored_size(*then) : 0);
  }

  void add_field(Tag tag, const Rope& value) {
    std::string head;
    protozero::add_varint_to_buffer(&head,
                                    protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited));
    protozero::add_varint_to_buffer(&head, value.size);
    add(head);
    for (const Piece& piece : value.pieces) add(piece.text, piece.then);
  }

  void write(AtomicFile& file) const {
    for (const auto& [text, then] : pieces) {
      file.write(text.data(), text.size());
      if (then != nullptr)
        with_stored(*then, [&](const char* bytes, std::size_t count) { file.write(bytes, count); });
    }
  }

  std::vector<Piece> pieces;
  std::uint64_t size = 0;
};

/// Puts the tensors back into a skeleton, or into `data` if they are to be in the file `location`.
struct Assembler {
  Rope assemble(Container container, std::string_view skeleton) {
    Rope rope;
    for (protozero::pbf_reader reader(skeleton.data(), skeleton.size()); reader.length() > 0;) {
      const char* start = reader.data().data();
      reader.next();
      const Tag tag = reader.tag();
      const std::optional<Container> inner = container_in(container, tag);
      if (container == Container::tensor && tag == TensorProto::position) {
        add_elements(rope, document.constants.at(reader.get_uint64()));
      } else if (inner && reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        rope.add_field(tag, assemble(*inner, {view.data(), view.size()}));
      } else {
        reader.skip();
        rope.add({start, reader.data().data()});
      }
    }
    return rope;
  }

  void add_elements(Rope& tensor, const Constant& constant) {
    if (location.empty() || stored_size(constant) < least_external_bytes) {
      Rope elements;
      elements.add("", &constant);
      return tensor.add_field(TensorProto::raw_data, elements);
    }
    data.add(std::string((external_alignment - data.size % external_alignment) % external_alignment, '\0'));
    std::string fields;
    protozero::pbf_writer writer(fields);
    for (const auto& [key, value] : {std::pair{"location", location},
                                     {"offset", std::to_string(data.size)},
                                     {"length", std::to_string(stored_size(constant))}}) {
      protozero::pbf_writer entry(writer, TensorProto::external_data);
      entry.add_string(EntryProto::key, key);
      entry.add_string(EntryProto::value, value);
    }
    writer.add_enum(TensorProto::data_location, 1);
    tensor.add(fields);
    data.add("", &constant);
  }

  const Document& document;
  std::string location{};
  Rope data{};
};

/// "model.onnx.0123456789.data".
std::string data_name(const fs::path& path, uLong checksum) {
  constexpr std::uint64_t eleven_digits = 10'000'000'000;
  std::string name =
      utf8_of(path.filename()) + "." + std::to_string(eleven_digits + checksum).substr(1) + ".data";
  std::ranges::replace(name, ':', '-');
  return name;
}

/// Removes the data files that were written for earlier models at `path`.
void remove_old_data(const fs::path& path, const std::string& current) {
  const auto without_digits = [](std::string name) {
    constexpr std::size_t from_end = std::string_view("0123456789.data").size();
    if (name.size() > from_end)
      std::replace_if(name.end() - from_end, name.end(), [](char c) { return c >= '0' && c <= '9'; }, '0');
    return name;
  };
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path() / ".", ignored)) {
    const std::string name = utf8_of(entry.path().filename());
    if (name != current && without_digits(name) == data_name(path, 0)) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

void write_document(const fs::path& path, const Document& document, const OnnxSaveOptions& options) {
  Assembler assembler{document};
  Rope model = assembler.assemble(Container::model, document.skeleton);
  if (options.external_data || model.size > most_model_bytes) {
    uLong checksum = 0;
    for (const Constant& constant : document.constants) {
      with_stored(constant, [&](const void* bytes, std::size_t count) {
        checksum = crc32_z(checksum, static_cast<const Bytef*>(bytes), count);
      });
    }
    assembler.location = data_name(path, checksum);
    model = assembler.assemble(Container::model, document.skeleton);
  }
  // A folder that cannot be made is reported when the file cannot.
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  AtomicFile file(path);
  model.write(file);
  if (assembler.data.size > 0) {
    AtomicFile data(path.parent_path() / path_from_utf8(assembler.location));
    assembler.data.write(data);
    data.commit();
  }
  file.commit();
  remove_old_data(path, assembler.location);
}

}  // namespace reel::io::onnx
