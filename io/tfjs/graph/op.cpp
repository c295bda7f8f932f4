// An attribute is a protocol buffer in JSON: an object whose one member tells the type.

#include "op.hpp"

#include <algorithm>
#include <array>

#include <reel/gradient_tape.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

namespace reel::io::tfjs {
namespace {

/// Bytes are base64, or in the oldest files a list of numbers.
std::string decode_bytes(const Field& field) {
  std::string bytes;
  if (field.is_list()) {
    for (const Field& byte : field.items()) bytes += static_cast<char>(byte.integer());
    return bytes;
  }
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string& text = field.text();
  std::size_t word = 0;
  for (std::size_t i = 0; i < text.size() && text[i] != '='; ++i) {
    const std::size_t digit = digits.find(text[i]);
    if (digit == std::string_view::npos) reject(field.name(), " is not base64");
    word = word << 6U | digit;
    if (i % 4 > 0) bytes += static_cast<char>(word >> (6 - 2 * (i % 4)));
  }
  return bytes;
}

struct TypeName {
  std::string_view name;
  int number;
  DType dtype;
};

constexpr std::array<TypeName, 15> type_names{{
    {"DT_FLOAT", 1, DType::float32},
    {"DT_DOUBLE", 2, DType::float32},
    {"DT_INT32", 3, DType::int32},
    {"DT_UINT8", 4, DType::int32},
    {"DT_INT16", 5, DType::int32},
    {"DT_INT8", 6, DType::int32},
    {"DT_COMPLEX64", 8, DType::complex64},
    {"DT_INT64", 9, DType::int32},
    {"DT_BOOL", 10, DType::boolean},
    {"DT_BFLOAT16", 14, DType::float32},
    {"DT_UINT16", 17, DType::int32},
    {"DT_COMPLEX128", 18, DType::complex64},
    {"DT_HALF", 19, DType::float32},
    {"DT_UINT32", 22, DType::int32},
    {"DT_UINT64", 23, DType::int32},
}};

/// Whether an attribute changes no result that Reel gives.
bool is_inert(const Field& attribute) {
  constexpr auto names = std::to_array<std::string_view>(
      {// They repeat what the inputs tell.
       "N", "num", "num_args", "num_host_args", "num_split", "num_row_partition_tensors",
       "PARAMS_RAGGED_RANK", "OUTPUT_RAGGED_RANK", "shape",
       // They steer TensorFlow's kernels, its gradients, its messages or its random numbers.
       "use_cudnn_on_gpu", "sorted", "Truncate", "grad_a", "grad_b", "grad_x", "grad_y", "sparse_gradient",
       "message", "first_n", "summarize", "seed", "seed2",
       // They excuse bad inputs, which Reel throws at.
       "validate_indices", "bad_indices_policy", "incompatible_shape_error",
       // They are read where another attribute gives them a meaning.
       "epsilon", "explicit_paddings",
       // Those of the FakeQuant ops, which do nothing.
       "min", "max", "num_bits", "narrow_range"});
  const Field list = attribute["list"];
  const bool is_type = attribute["type"].present() || list["type"].at(0).present();
  const bool is_empty = std::ranges::none_of(list.otherwise(attribute).members(), [](const Field& value) {
    return value.is_list() ? value.at(0).present() : value.present();
  });
  return is_type || is_empty || attribute.name().starts_with('_') ||
         std::ranges::any_of(names, [&](std::string_view name) { return same_word(name, attribute.name()); });
}

}  // namespace

Field Node::operator[](std::string_view name) const {
  const Field attribute = node_["attr"][name];
  if (attribute.present()) read_.push_back(attribute.name());
  for (const std::string_view type : {"i", "f", "b", "s", "type", "shape"}) {
    if (attribute[type].present()) return attribute[type].named(name);
    if (attribute["list"][type].at(0).present()) return attribute["list"][type].named(name);
  }
  return {nullptr, name};
}

std::string Node::text(std::string_view name, std::string_view fallback) const {
  const Field field = (*this)[name];
  return field.present() ? decode_bytes(field) : std::string(fallback);
}

std::vector<std::string> Node::texts(std::string_view name) const {
  std::vector<std::string> all;
  for (const Field& item : (*this)[name].items()) all.push_back(decode_bytes(item));
  return all;
}

DType Node::dtype(std::string_view name, DType fallback) const {
  const Field field = (*this)[name];
  if (!field.present()) return fallback;
  for (const TypeName& type : type_names) {
    if (field.is_text() ? field.text() == type.name : field.integer() == type.number) return type.dtype;
  }
  throw Unsupported{field.is_text() ? field.text() : "dtype " + std::to_string(field.integer())};
}

std::optional<Shape> Node::shape(std::string_view name) const {
  // Old graphs write an unknown shape as that of a scalar.
  const std::vector<Field> sizes = (*this)[name]["dim"].items();
  if (sizes.empty()) return std::nullopt;
  Shape shape;
  for (const Field& size : sizes) shape.push_back(size["size"].integer(-1));
  return shape;
}

bool Node::channels_first() const {
  return choose<bool>("data_format", text("data_format", "NHWC"),
                      {{"", false},
                       {"NWC", false},
                       {"NHWC", false},
                       {"NDHWC", false},
                       {"NCW", true},
                       {"NCHW", true},
                       {"NCDHW", true}});
}

std::vector<std::string_view> Node::unread() const {
  std::vector<std::string_view> names;
  for (const Field& attribute : node_["attr"].members()) {
    if (std::ranges::count(read_, attribute.name()) == 0 && !is_inert(attribute))
      names.push_back(attribute.name());
  }
  return names;
}

std::size_t Node::inputs() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      node_["input"].items(), [](const Field& input) { return !input.text().starts_with('^'); }));
}

const Op* find_op(std::string_view name) {
  for (const std::span<const Op> table : {window_ops(), math_ops(), array_ops(), index_ops(), image_ops()}) {
    const auto found = std::ranges::find(table, name, &Op::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

std::string spell_out(std::string_view letters, std::size_t count) {
  if (letters.starts_with('!')) letters.remove_prefix(1);
  const std::size_t star = letters.find('*');
  const bool fixed = star == std::string_view::npos;
  const std::size_t least = letters.size() - (fixed ? 0 : 2);
  if (fixed ? count != least : count < least)
    reject("it has ", count, " inputs; expected ", fixed ? "" : "at least ", least);
  if (fixed) return std::string(letters);
  return std::string(letters).replace(star - 1, 2, count - least, letters[star - 1]);
}

std::vector<Margin> margins_in(const Tensor& pairs) {
  const std::vector<std::int32_t> sizes = ensure_shape(pairs, {-1, 2}).to_vector<std::int32_t>();
  std::vector<Margin> margins;
  for (std::size_t i = 0; i < sizes.size(); i += 2) margins.push_back({sizes[i], sizes[i + 1]});
  return margins;
}

Tensor tensor_of(const Dims& dims) { return tensor(std::span(dims), {DType::int32}); }

Epilogue::Epilogue(const Node& node) {
  const std::array<std::pair<std::string_view, Activation>, 8> activations{{
      {"Relu", Activation::relu()},
      {"Relu6", Activation::relu6()},
      {"Elu", Activation::elu()},
      {"Sigmoid", Activation::sigmoid()},
      {"Tanh", Activation::tanh()},
      {"GeluExact", Activation::gelu()},
      {"LeakyRelu", Activation::leaky_relu(node["leakyrelu_alpha"].number(0.2))},
      {"Prelu", Activation::prelu({})},
  }};
  for (const std::string& op : node.texts("fused_ops")) {
    if (same_word(op, "NoOp")) continue;
    const auto* known =
        std::ranges::find_if(activations, [&](const auto& row) { return same_word(row.first, op); });
    if (activation_.kind() != Activation::Kind::none)
      throw Unsupported{"fused " + op + " after an activation"};
    if (known != activations.end()) {
      activation_ = known->second;
    } else if (same_word(op, "BiasAdd") && !biased_) {
      biased_ = true;
    } else {
      throw Unsupported{"fused " + op};
    }
  }
  sloped_ = activation_.kind() == Activation::Kind::prelu;
  const std::size_t expected = 2U + (biased_ ? 1 : 0) + (sloped_ ? 1 : 0);
  if (node.inputs() != expected)
    reject("it has ", node.inputs(), " inputs, and its fused_ops need ", expected);
}

Activation Epilogue::activation(const Call& call) const {
  return sloped_ ? Activation::prelu(call.inputs.back()) : activation_;
}

Tensor backward(const Tensor& x, const Tensor& dy, const std::function<Tensor(const Tensor&)>& op) {
  GradientTape tape({.watch_variables = false});
  const Tensor source = identity(x);
  tape.watch(source);
  return tape.gradients(op(source), std::vector{source}, {dy, Unconnected::zeros})[0];
}

}  // namespace reel::io::tfjs
