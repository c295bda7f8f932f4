#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <reel/io/onnx.hpp>

#include "../model/folder.hpp"
#include "../model/role.hpp"
#include "message.hpp"
#include "type.hpp"

// An ONNX file, with its tensors apart from the rest.
namespace reel::io::onnx {

/// An initializer, or a tensor in an attribute.
struct Constant {
  Type type = Type::undefined;
  /// In the dtype that holds the type. Only those without a role keep it here.
  Tensor value{};
  Role role = Role::none;
  /// In the model's state.
  std::string name{};
};

struct Document {
  /// The `ModelProto`, whole, but that a tensor has its `position` among the constants in place of its
  /// elements. One of a type that Reel lacks is as it was.
  std::string skeleton{};
  std::vector<Constant> constants{};
};

/// The messages that have tensors in them.
enum class Container : std::uint8_t { model, function, graph, node, attribute, tensor };

/// What the field `tag` of such a message is, if it is one too.
constexpr std::optional<Container> container_in(Container parent, Tag tag) {
  using enum Container;
  if ((parent == model && tag == ModelProto::graph) || (parent == attribute && tag == AttributeProto::g))
    return graph;
  if (parent == model && tag == ModelProto::functions) return function;
  if ((parent == graph && tag == GraphProto::node) || (parent == function && tag == FunctionProto::node))
    return node;
  if ((parent == node && tag == NodeProto::attribute) ||
      (parent == function && tag == FunctionProto::attribute_proto))
    return attribute;
  if ((parent == graph && tag == GraphProto::initializer) ||
      (parent == attribute && tag == AttributeProto::t))
    return tensor;
  return std::nullopt;
}

/// A file, or memory.
struct Source {
  std::uint64_t size = 0;
  std::function<void(std::uint64_t offset, void* to, std::size_t bytes)> read{};
};

/// Reads the tensors to the CPU. Without a `folder`, external data is rejected.
Document read_document(const Source& source, const std::optional<ModelFolder>& folder, const Limits& limits);

void write_document(const std::filesystem::path& path, const Document& document,
                    const OnnxSaveOptions& options);

}  // namespace reel::io::onnx
