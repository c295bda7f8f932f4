#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "../model/checks.hpp"

namespace reel::io::onnx {

using Tag = std::uint32_t;
using Integers = std::vector<std::int64_t>;

/// The fields of onnx.proto that Reel reads or writes.
// NOLINTBEGIN(performance-enum-size): they are passed as tags.
// clang-format off
struct ModelProto { enum : Tag { ir_version = 1, producer_name = 2, graph = 7, opset_import = 8, metadata_props = 14, functions = 25 }; };
struct OperatorSetProto { enum : Tag { domain = 1, version = 2 }; };
struct EntryProto { enum : Tag { key = 1, value = 2 }; };
struct GraphProto { enum : Tag { node = 1, name = 2, initializer = 5, input = 11, output = 12, value_info = 13, sparse_initializer = 15 }; };
struct FunctionProto { enum : Tag { name = 1, input = 4, output = 5, node = 7, opset_import = 9, domain = 10, attribute_proto = 11, overload = 13 }; };
struct NodeProto { enum : Tag { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8 }; };
struct AttributeProto { enum : Tag { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9, type = 20, ref_attr_name = 21 }; };
struct ValueInfoProto { enum : Tag { name = 1, type = 2 }; };
struct TypeProto { enum : Tag { tensor_type = 1 }; };
struct TensorTypeProto { enum : Tag { elem_type = 1, shape = 2 }; };
struct ShapeProto { enum : Tag { dim = 1 }; };
struct DimensionProto { enum : Tag { dim_value = 1, dim_param = 2 }; };
struct TensorProto {
  enum : Tag {
    dims = 1, data_type = 2, float_data = 4, int32_data = 5, int64_data = 7, name = 8, raw_data = 9, double_data = 10,
    uint64_data = 11, external_data = 13, data_location = 14,
    position = 1U << 20U,  // Our own, in a `Document`'s skeleton.
  };
};
// clang-format on
// NOLINTEND(performance-enum-size)

/// The `AttributeProto::type` of an attribute whose value is in `field`.
constexpr std::int64_t attribute_type(Tag field) { return field - 1; }

/// A view of a protobuf message. Each lookup scans it, and rejects a field of the wrong wire type.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }
  bool has(Tag tag) const;

  /// Of several the last counts, and a missing one is 0 or empty.
  std::int64_t integer(Tag tag) const;
  std::string_view text(Tag tag) const;
  Message operator[](Tag tag) const { return Message(text(tag)); }

  /// Packed or not.
  Integers integers(Tag tag) const;
  std::vector<float> reals(Tag tag) const;
  std::vector<std::string_view> texts(Tag tag) const;
  std::vector<Message> messages(Tag tag) const;

 private:
  std::string_view bytes_;
};

}  // namespace reel::io::onnx
