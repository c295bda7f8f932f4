#include "message.hpp"

#include <protozero/pbf_reader.hpp>

namespace reel::io::onnx {
namespace {

using protozero::pbf_wire_type;

/// Calls `f(reader, delimited)` at each field `tag`, which is either length-delimited or of the type
/// `scalar`.
template <class F>
void for_each_field(std::string_view bytes, Tag tag, pbf_wire_type scalar, const F& f) try {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next(tag);) {
    const bool delimited = reader.wire_type() == pbf_wire_type::length_delimited;
    if (!delimited && reader.wire_type() != scalar) reject("it is corrupt: a field has the wrong type");
    f(reader, delimited);
  }
} catch (const protozero::exception& error) {
  reject("it is corrupt: ", error.what());
}

}  // namespace

bool Message::has(Tag tag) const try {
  return protozero::pbf_reader(bytes_.data(), bytes_.size()).next(tag);
} catch (const protozero::exception& error) {
  reject("it is corrupt: ", error.what());
}

Integers Message::integers(Tag tag) const {
  Integers values;
  for_each_field(bytes_, tag, pbf_wire_type::varint, [&](protozero::pbf_reader& reader, bool packed) {
    if (!packed) return values.push_back(reader.get_int64());
    for (const std::int64_t value : reader.get_packed_int64()) values.push_back(value);
  });
  return values;
}

std::vector<float> Message::reals(Tag tag) const {
  std::vector<float> values;
  for_each_field(bytes_, tag, pbf_wire_type::fixed32, [&](protozero::pbf_reader& reader, bool packed) {
    if (!packed) return values.push_back(reader.get_float());
    for (const float value : reader.get_packed_float()) values.push_back(value);
  });
  return values;
}

std::vector<std::string_view> Message::texts(Tag tag) const {
  std::vector<std::string_view> values;
  for_each_field(bytes_, tag, pbf_wire_type::length_delimited,
                 [&](protozero::pbf_reader& reader, bool /*delimited*/) {
                   const protozero::data_view view = reader.get_view();
                   values.emplace_back(view.data(), view.size());
                 });
  return values;
}

std::vector<Message> Message::messages(Tag tag) const {
  const std::vector<std::string_view> all = texts(tag);
  return {all.begin(), all.end()};
}

std::int64_t Message::integer(Tag tag) const {
  const Integers values = integers(tag);
  return values.empty() ? 0 : values.back();
}

std::string_view Message::text(Tag tag) const {
  const std::vector<std::string_view> values = texts(tag);
  return values.empty() ? "" : values.back();
}

}  // namespace reel::io::onnx
