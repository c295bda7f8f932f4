#include "keras3.hpp"

#include <algorithm>
#include <array>

#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>

#include "../../text.hpp"

namespace reel::io::tfjs {
namespace {

struct Operator {
  std::string_view name;
  Tensor (*binary)(Operand, Operand) = nullptr;
  Tensor (*unary)(Tensor) = nullptr;
};

constexpr auto keras_operators = std::to_array<Operator>({
    {"Add", add},
    {"Divide", divide},
    {"Maximum", maximum},
    {"Minimum", minimum},
    {"Multiply", multiply},
    {"Power", pow},
    {"Subtract", subtract},
    {"TrueDivide", divide},
    {"Abs", nullptr, abs},
    {"Absolute", nullptr, abs},
    {"Exp", nullptr, exp},
    {"Log", nullptr, log},
    {"Negative", nullptr, negative},
    {"Sqrt", nullptr, sqrt},
    {"Square", nullptr, square},
});

bool is_keras_tensor(const Field& field) { return field["class_name"].text("") == "__keras_tensor__"; }

/// Without the wrapper of an array or a tuple.
Field unwrapped(const Field& field) { return field.is_object() ? field["config"]["value"] : field; }

/// Whether it is null, a tensor, or lists and dictionaries of those.
bool holds_only_tensors(const Field& field) {
  if (field.is_list()) return std::ranges::all_of(field.items(), holds_only_tensors);
  if (!field.is_object()) return !field.present();
  if (is_keras_tensor(field)) return true;
  if (field["class_name"].is_text())
    return unwrapped(field).is_list() && holds_only_tensors(unwrapped(field));
  return std::ranges::all_of(field.members(), holds_only_tensors);
}

}  // namespace

Constant::Constant(const Field& field) {
  for (Field level = unwrapped(field); level.is_list(); level = level.at(0)) {
    if (shape_.size() == max_rank) reject("a constant has more than ", max_rank, " axes");
    shape_.push_back(std::ssize(level.items()));
  }
  append(unwrapped(field), 0);
}

void Constant::append(const Field& item, int axis) {
  if (axis == shape_.size()) return values_.push_back(static_cast<float>(item.number()));
  if (!item.is_list() || std::ssize(item.items()) != shape_[axis])
    reject("a constant has rows of different lengths");
  for (const Field& inner : item.items()) append(inner, axis + 1);
}

Tensor Constant::tensor() const { return from_values(values_, shape_); }

Operand Constant::operand() const { return shape_.empty() ? Operand(values_[0]) : Operand(tensor()); }

std::optional<Function> operator_call(const Layer& layer, const Field& call) {
  const auto* found = std::ranges::find(keras_operators, layer.type(), &Operator::name);
  const std::vector<Field> arguments = call["args"].items();
  if (found == keras_operators.end() || !call["kwargs"].members().empty() ||
      arguments.size() != (found->binary != nullptr ? 2 : 1))
    return std::nullopt;

  std::vector<std::optional<Constant>> constants(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_keras_tensor(arguments[i])) constants[i].emplace(arguments[i]);
  }
  return [op = *found, constants](Call& c) {
    c.masks.clear();
    if (op.unary != nullptr) return Tensors{op.unary(c.take(0))};
    const std::optional<Constant>& first = constants[0];
    const std::optional<Constant>& second = constants[1];
    Operand a = first ? first->operand() : Operand(c.take(0));
    Operand b = second ? second->operand() : Operand(c.take(first ? 0 : 1));
    return Tensors{op.binary(std::move(a), std::move(b))};
  };
}

std::string unknown_argument(const Field& call) {
  const std::vector<Field> positional = call["args"].items();
  if (!std::ranges::all_of(positional, holds_only_tensors)) return "a constant argument";
  for (const Field& keyword : call["kwargs"].members()) {
    const bool known =
        keyword.name() == "mask" || keyword.name() == "initial_state" || keyword.name() == "inputs";
    if (keyword.present() && keyword.name() != "training" && !(known && holds_only_tensors(keyword)))
      return "the argument " + std::string(keyword.name());
  }
  return {};
}

bool passes_mask(std::string_view type) {
  constexpr auto reshaping =
      std::to_array<std::string_view>({"CategoryEncoding", "Flatten", "Permute", "RepeatVector", "Reshape"});
  return std::ranges::count(reshaping, type) == 0 &&
         std::ranges::count(spatial_layers(), type, &LayerClass::name) == 0;
}

bool is_inert(std::string_view option) {
  constexpr auto endings = std::to_array<std::string_view>({"_initializer", "_regularizer", "_constraint"});
  constexpr auto names = std::to_array<std::string_view>(
      {"name", "trainable", "dtype", "seed", "batch_shape", "build_input_shape", "unroll", "synchronized",
       "l1", "l2", "unit_forget_bias", "depth_multiplier", "shared_axes", "fill_mode", "fill_value",
       "renorm_momentum", "renorm_clipping"});
  return std::ranges::count(names, option) > 0 ||
         std::ranges::any_of(endings, [&](std::string_view ending) { return option.ends_with(ending); });
}

std::string place_of(const std::string& type, std::map<std::string, int>& counts) {
  const auto is_lower = [&](std::size_t i) { return i < type.size() && type[i] >= 'a' && type[i] <= 'z'; };
  std::string words;
  for (std::size_t i = 0; i < type.size(); ++i) {
    const bool capital = type[i] >= 'A' && type[i] <= 'Z';
    if (capital && i > 0 && (is_lower(i - 1) || is_lower(i + 1))) words += '_';
    words += type[i];
  }
  const int earlier = counts[type]++;
  return lower(words) + (earlier > 0 ? "_" + std::to_string(earlier) : "");
}

}  // namespace reel::io::tfjs
