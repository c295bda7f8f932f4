#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <reel/io/onnx.hpp>

// Writes ONNX models. Each function gives encoded fields, which `+` joins.
namespace reel::test::proto {

using Words = std::vector<std::string>;

std::string field(std::uint32_t tag, std::int64_t number);
std::string field(std::uint32_t tag, const std::string& bytes);

/// Attributes.
std::string integer(const std::string& name, std::int64_t value);
std::string integers(const std::string& name, const Dims& values);
std::string real(const std::string& name, float value);
std::string text(const std::string& name, const std::string& value);
std::string graph(const std::string& name, const std::string& fields);
std::string value(const Tensor& x);

/// Parts of a graph. An `op` may have a domain and a dot in front, and a size of -1 is free.
std::string node(const std::string& op, const Words& inputs, const Words& outputs,
                 const std::string& attributes = "");
std::string input(const std::string& name, const Shape& shape, int type = 1);
std::string output(const std::string& name);
std::string initializer(const std::string& name, const Tensor& x);
/// An initializer of the ONNX type `type`, whose elements are in `fields`.
std::string stored(const std::string& name, int type, const Shape& shape, const std::string& fields);
std::string external(const std::string& name, const Shape& shape,
                     const std::map<std::string, std::string>& entries);

std::string model(const std::string& graph_fields, int opset = 18);
/// A model with more fields at the end of its graph.
std::string with_graph_fields(const std::string& model_bytes, const std::string& more);
/// Follows a model. It is in the domain "own", has one node, and gives that node's "r".
std::string function(const std::string& name, const Words& inputs, const std::string& only_node);

inline io::OnnxModel load(const std::string& bytes, const io::OnnxOptions& options = {}) {
  return io::load_onnx(std::as_bytes(std::span(bytes)), options);
}

}  // namespace reel::test::proto
