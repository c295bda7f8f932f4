#include "proto.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace reel::test::proto {
namespace {

std::string each(std::uint32_t tag, const auto& items) {
  std::string fields;
  for (const auto& item : items) fields += field(tag, item);
  return fields;
}

std::string attribute(const std::string& name, int type, const std::string& fields) {
  return field(5, field(1, name) + fields + field(20, type));
}

/// Floats become float32, and integers int64.
std::string tensor_fields(const Tensor& x) {
  if (x.dtype() != DType::float32)
    return each(1, x.shape()) + field(2, 7) + each(7, x.to_vector<std::int64_t>());
  const std::vector<float> values = x.to_vector<float>();
  std::string fields = each(1, x.shape()) + field(2, 1);
  protozero::pbf_writer(fields).add_packed_float(4, values.begin(), values.end());
  return fields;
}

}  // namespace

std::string field(std::uint32_t tag, std::int64_t number) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_int64(tag, number);
  return bytes;
}

std::string field(std::uint32_t tag, const std::string& bytes) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_string(tag, bytes);
  return encoded;
}

std::string integer(const std::string& name, std::int64_t value) {
  return attribute(name, 2, field(3, value));
}
std::string integers(const std::string& name, const Dims& values) {
  return attribute(name, 7, each(8, values));
}
std::string text(const std::string& name, const std::string& value) {
  return attribute(name, 3, field(4, value));
}
std::string graph(const std::string& name, const std::string& fields) {
  return attribute(name, 5, field(6, fields));
}
std::string value(const Tensor& x) { return attribute("value", 4, field(5, tensor_fields(x))); }

std::string real(const std::string& name, float value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_float(2, value);
  return attribute(name, 1, bytes);
}

std::string node(const std::string& op, const Words& inputs, const Words& outputs,
                 const std::string& attributes) {
  const std::size_t dot = op.rfind('.');
  const std::string domain = dot == std::string::npos ? "" : op.substr(0, dot);
  return field(
      1, each(1, inputs) + each(2, outputs) + field(4, op.substr(dot + 1)) + attributes + field(7, domain));
}

std::string input(const std::string& name, const Shape& shape, int type) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += field(1, size < 0 ? field(2, "n") : field(1, size));
  return field(11, field(1, name) + field(2, field(1, field(1, type) + field(2, sizes))));
}

std::string output(const std::string& name) { return field(12, field(1, name)); }

std::string initializer(const std::string& name, const Tensor& x) {
  return field(5, tensor_fields(x) + field(8, name));
}

std::string stored(const std::string& name, int type, const Shape& shape, const std::string& fields) {
  return field(5, each(1, shape) + field(2, type) + field(8, name) + fields);
}

std::string external(const std::string& name, const Shape& shape,
                     const std::map<std::string, std::string>& entries) {
  std::string fields = field(14, 1);
  for (const auto& [key, content] : entries) fields += field(13, field(1, key) + field(2, content));
  return stored(name, 1, shape, fields);
}

std::string model(const std::string& graph_fields, int opset) {
  return field(1, 8) + field(7, graph_fields) + field(8, field(2, opset)) +
         field(8, field(1, "own") + field(2, 1));
}

std::string with_graph_fields(const std::string& model_bytes, const std::string& more) {
  protozero::pbf_reader reader(model_bytes);
  reader.next(7);
  // Of two graphs, the last counts.
  return model_bytes + field(7, reader.get_string() + more);
}

std::string function(const std::string& name, const Words& inputs, const std::string& only_node) {
  constexpr char key_of_field_7 = 7 * 8 + 2;
  return field(25, field(1, name) + each(4, inputs) + field(5, "r") + key_of_field_7 + only_node.substr(1) +
                       field(10, "own"));
}

}  // namespace reel::test::proto
