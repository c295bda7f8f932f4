#include "node.hpp"

#include <cstddef>
#include <span>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/ops/create.hpp>

#include "../../io/tfjs/graph/op.hpp"
#include "base64.hpp"

namespace reel::replay {
namespace {

namespace tfjs = io::tfjs;

/// Both a request and a graph write these numbers as strings.
bool is_non_finite(const Json& value) {
  return value == "NaN" || value == "Infinity" || value == "-Infinity";
}

/// The member of TensorFlow's `AttrValue` that holds a scalar, and what it holds.
std::pair<std::string, Json> typed(const Json& scalar) {
  if (scalar.is_boolean()) return {"b", scalar};
  if (scalar.is_number_integer()) return {"i", scalar};
  if (!scalar.is_string() || is_non_finite(scalar)) return {"f", scalar};
  const std::string text = scalar;
  if (text.starts_with("DT_")) return {"type", scalar};
  return {"s", to_base64(std::as_bytes(std::span(text)))};
}

Json attr_value(const Json& value) {
  if (!value.is_array()) {
    const auto [member, held] = typed(value);
    return {{member, held}};
  }
  std::string member = "i";
  Json items = Json::array();
  for (const Json& item : value) {
    const auto [own_member, held] = typed(item);
    if (own_member != "i") member = own_member;  // JSON may write some of a list's reals as integers.
    items.push_back(held);
  }
  return {{"list", {{member, items}}}};
}

tfjs::Json node_def(std::size_t inputs, const Json& attributes) {
  Json node{{"input", std::vector<std::string>(inputs, "input")}};
  for (const auto& attribute : attributes.items())
    node["attr"][attribute.key()] = attr_value(attribute.value());
  return tfjs::parse_json(node.dump());
}

void append_numbers(const Json& value, std::vector<double>& numbers) {
  if (value.is_array()) {
    for (const Json& item : value) append_numbers(item, numbers);
  } else {
    numbers.push_back(is_non_finite(value) ? std::stod(value.get<std::string>()) : value.get<double>());
  }
}

}  // namespace

Tensors run_node(const Request& r, const std::string& op, Tensors inputs, const Json& changes) {
  const tfjs::Op* row = tfjs::find_op(op);
  if (row == nullptr) throw io::Unsupported{op};

  // As in a compiled graph, a constant stays on the host only if it is read there.
  const std::string letters = tfjs::spell_out(row->inputs, inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (letters[i] != 'h' && inputs[i].defined()) inputs[i] = inputs[i].to(default_device());
  }

  Json attributes = r.attributes;
  attributes.merge_patch(changes);
  const tfjs::Json node = node_def(inputs.size(), attributes);
  tfjs::Call call{std::move(inputs), {}, {}, {}, {}};
  return row->function_for(tfjs::Node(tfjs::Field(&node, op)))(call);
}

Tensor constant(const Json& value, DType dtype) {
  Shape shape;
  for (const Json* level = &value; level->is_array(); level = &level->front()) {
    shape.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<double> numbers;
  append_numbers(value, numbers);
  return from_values(numbers, shape, {dtype, cpu()});
}

Json data_type(const std::string& name) {
  const Json types{
      {"float32", "DT_FLOAT"}, {"int32", "DT_INT32"}, {"bool", "DT_BOOL"}, {"complex64", "DT_COMPLEX64"}};
  return types.at(name);
}

}  // namespace reel::replay
