// A file is not read whole, which would hold its weights twice. Its fields are walked where they lie: the
// elements of a tensor go straight into its memory, and all else into the skeleton.

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

#include <protozero/pbf_writer.hpp>

#include <reel/default_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/ops.hpp>
#include <reel/storage.hpp>

#include "../reading.hpp"
#include "../staging.hpp"
#include "document.hpp"

namespace reel::io::onnx {
namespace {

using protozero::pbf_wire_type;

struct Extent {
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t size() const { return end - begin; }
};

struct RawField {
  Tag tag;
  bool delimited;
  /// With its key.
  Extent whole;
  Extent value;
};

/// The tensor whose stored elements `read` writes.
Tensor decode(const TypeInfo& info, const Shape& shape, std::size_t tensors_so_far,
              const std::function<void(void*)>& read) {
  const bool nibbles = info.bits == 4;
  Tensor stored = nibbles ? Destination(cpu()).allocate({info.bytes(shape.product())}, DType::uint8)
                          : Destination(cpu()).allocate(shape, info.stored.dtype);
  if (stored.size() > 0) {
    keep_tight(stored, tensors_so_far);
    read(storage::address(stored));
  }
  if (!nibbles) decode_in_place(stored, info.stored, false);
  // Products read 16-bit matrices as they are.
  if (dtypes::halves.contains(stored.dtype()) && shape.size() == 2) return stored;
  const Tensor held = cast(stored, info.held);
  if (!nibbles) return info.type == Type::uint64 ? conformed(held, info.type) : held;
  return conformed(
      reshape(slice(flatten(stack({held, right_shift(held, 4)}, 1)), {0}, {shape.product()}), shape),
      info.type);
}

class Reader {
 public:
  Reader(const Source& source, const std::optional<ModelFolder>& folder, const Limits& limits)
      : source_(source), folder_(folder), limits_(limits) {}

  Document read() {
    document_.skeleton = skeleton_of(Container::model, {0, source_.size}, 0);
    return std::move(document_);
  }

 private:
  /// Valid until the next call.
  std::string_view bytes_at(Extent extent) {
    constexpr std::uint64_t read_ahead = 4096;
    if (extent.begin < window_start_ || extent.end > window_start_ + window_.size()) {
      window_start_ = extent.begin;
      window_.resize(std::min(std::max(extent.size(), read_ahead), source_.size - extent.begin));
      source_.read(window_start_, window_.data(), window_.size());
    }
    return std::string_view(window_).substr(extent.begin - window_start_, extent.size());
  }

  RawField field_at(Extent rest) try {
    const std::string_view head = bytes_at(
        {rest.begin, std::min(rest.end, rest.begin + 2 * std::uint64_t{protozero::max_varint_length})});
    const char* next = head.data();
    const auto varint = [&] { return protozero::decode_varint(&next, head.data() + head.size()); };
    const std::uint64_t key = varint();
    const auto wire = static_cast<pbf_wire_type>(key % 8);
    std::uint64_t size = wire == pbf_wire_type::fixed32 ? 4 : wire == pbf_wire_type::fixed64 ? 8 : 0;
    if (wire == pbf_wire_type::length_delimited) {
      size = varint();
    } else if (wire == pbf_wire_type::varint) {
      varint();
    } else if (size == 0) {
      throw protozero::unknown_pbf_wire_type_exception();
    }
    if (key < 8 || key > UINT32_MAX) throw protozero::invalid_tag_exception();
    const std::uint64_t begin = rest.begin + static_cast<std::uint64_t>(next - head.data());
    if (size > rest.end - begin) throw protozero::end_of_buffer_exception();
    return {static_cast<Tag>(key / 8),
            wire == pbf_wire_type::length_delimited,
            {rest.begin, begin + size},
            {begin, begin + size}};
  } catch (const protozero::end_of_buffer_exception&) {
    if (rest.end < source_.size) reject("it is corrupt at byte ", rest.begin);
    reject("the file is truncated: it ends after ", source_.size, " bytes, within a field that starts at ",
           rest.begin);
  } catch (const protozero::exception&) {
    reject("it is corrupt at byte ", rest.begin);
  }

  template <class F>
  void for_each_field(Extent message, const F& f) {
    while (message.size() > 0) {
      const RawField field = field_at(message);
      f(field);
      message.begin = field.whole.end;
    }
  }

  void keep(const RawField& field, std::string& skeleton) {
    kept_ += field.whole.size();
    if (std::cmp_greater(kept_, limits_.max_header_bytes))
      reject("without its tensors it is larger than max_header_bytes, which is ", limits_.max_header_bytes);
    skeleton += bytes_at(field.whole);
  }

  std::string skeleton_of(Container container, Extent extent, int depth) {
    if (depth > limits_.max_nesting)
      reject("it is nested more deeply than max_nesting, which is ", limits_.max_nesting);
    if (container == Container::tensor) return take_tensor(extent);
    std::string skeleton;
    for_each_field(extent, [&](const RawField& field) {
      const std::optional<Container> inner = container_in(container, field.tag);
      if (!inner || !field.delimited) return keep(field, skeleton);
      kept_ += field.whole.size() - field.value.size();
      protozero::pbf_writer(skeleton).add_message(field.tag, skeleton_of(*inner, field.value, depth + 1));
    });
    return skeleton;
  }

  std::string take_tensor(Extent extent) {
    std::string skeleton;
    std::string location;
    std::string listed;            // The fields that have elements one by one.
    std::vector<Extent> verbatim;  // Those that have them as memory does.
    for_each_field(extent, [&](const RawField& field) {
      using T = TensorProto;
      if (field.tag == T::raw_data || field.tag == T::float_data || field.tag == T::double_data) {
        verbatim.push_back(field.value);
      } else if (field.tag == T::int32_data || field.tag == T::int64_data || field.tag == T::uint64_data) {
        listed += bytes_at(field.whole);
      } else if (field.tag != T::position) {
        keep(field, field.tag == T::external_data || field.tag == T::data_location ? location : skeleton);
      }
    });
    const Message header(skeleton);
    const bool external = Message(location).integer(TensorProto::data_location) != 0;
    const TypeInfo* info = find_type(header.integer(TensorProto::data_type));
    if (info == nullptr && external) supported_type(header.integer(TensorProto::data_type));
    if (info == nullptr) {
      skeleton.clear();
      for_each_field(extent, [&](const RawField& field) {
        if (field.tag != TensorProto::position) keep(field, skeleton);
      });
      return skeleton;
    }
    within(detail::join({"tensor '", header.text(TensorProto::name), "'"}), [&] {
      const Shape shape = header.integers(TensorProto::dims);
      if (!detail::is_possible(shape)) reject("it has the impossible shape ", shape);
      document_.constants.push_back({info->type, external ? read_external(*info, shape, Message(location))
                                                 : verbatim.empty()
                                                     ? read_listed(*info, shape, Message(listed))
                                                     : read_verbatim(*info, shape, source_, verbatim)});
    });
    protozero::pbf_writer(skeleton).add_uint64(TensorProto::position, document_.constants.size() - 1);
    return skeleton;
  }

  Tensor read_verbatim(const TypeInfo& info, const Shape& shape, const Source& from,
                       const std::vector<Extent>& parts) const {
    std::uint64_t bytes = 0;
    for (const Extent& part : parts) bytes += part.size();
    if (bytes != info.bytes(shape.product()))
      reject("it has ", bytes, " bytes, and its shape ", shape, " takes ", info.bytes(shape.product()));
    return decode(info, shape, document_.constants.size(), [&](void* memory) {
      auto* to = static_cast<char*>(memory);
      for (const Extent& part : parts)
        from.read(part.begin, std::exchange(to, to + part.size()), part.size());
    });
  }

  /// Each number has the bits of one element, or of two nibbles.
  Tensor read_listed(const TypeInfo& info, const Shape& shape, const Message& fields) const {
    std::string bytes;
    for (const Tag tag : {TensorProto::int32_data, TensorProto::int64_data, TensorProto::uint64_data}) {
      for (const std::int64_t number : fields.integers(tag))
        bytes.append(std::bit_cast<std::array<char, 8>>(number).data(), info.bytes(1));
    }
    const auto copy = [&](std::uint64_t offset, void* to, std::size_t size) {
      std::memcpy(to, bytes.data() + offset, size);
    };
    return read_verbatim(info, shape, {bytes.size(), copy}, {{0, bytes.size()}});
  }

  Tensor read_external(const TypeInfo& info, const Shape& shape, const Message& location) {
    std::map<std::string_view, std::string_view> entries;
    for (const Message& entry : location.messages(TensorProto::external_data))
      entries[entry.text(EntryProto::key)] = entry.text(EntryProto::value);
    const auto number = [&](std::string_view key, std::uint64_t value) {
      const std::string_view text = entries[key];
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (!text.empty() && (error != std::errc() || end != text.data() + text.size()))
        reject("the ", key, " of its external data is '", text, "'; expected a number");
      return value;
    };
    const std::string name(entries["location"]);
    if (!folder_) reject("its elements are in the file '", name, "'; give the folder of that as data_folder");
    const InputFile file(folder_->admit("data file", name));
    check_is_data(file, "the external data of an ONNX model");
    const std::uint64_t offset = number("offset", 0);
    const std::uint64_t length = number("length", info.bytes(shape.product()));
    if (offset > file.size() || length > file.size() - offset)
      reject("the data file '", name, "' is truncated: it has ", file.size(), " bytes, and none of ", length,
             " at ", offset);
    // Tensors may share their bytes, so a small file could stand for any number.
    external_bytes_ += length;
    if (data_files_.insert(real_path(file.path())).second) data_file_bytes_ += file.size();
    if (external_bytes_ > data_file_bytes_)
      check_decompressed_size(file.path(), external_bytes_ - data_file_bytes_, limits_);
    return read_verbatim(info, shape, {file.size(), std::bind_front(&InputFile::read, &file)},
                         {{offset, offset + length}});
  }

  const Source& source_;
  const std::optional<ModelFolder>& folder_;
  const Limits& limits_;
  Document document_;
  std::string window_;
  std::uint64_t window_start_ = 0;
  std::uint64_t kept_ = 0;
  std::set<std::filesystem::path> data_files_;
  std::uint64_t data_file_bytes_ = 0;
  std::uint64_t external_bytes_ = 0;
};

}  // namespace

Document read_document(const Source& source, const std::optional<ModelFolder>& folder, const Limits& limits) {
  return Reader(source, folder, limits).read();
}

}  // namespace reel::io::onnx
