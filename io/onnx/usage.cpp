#include "usage.hpp"

#include <utility>

#include <reel/detail/widened.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::io::onnx {
namespace {

/// An operand with an element this far below 0 is an attention mask.
constexpr double mask_value = -1e4;

}  // namespace

Usage::Usage() : vertices_(1) {}

std::size_t Usage::add(Vertex vertex) {
  vertices_.push_back(std::move(vertex));
  return vertices_.size() - 1;
}

std::size_t Usage::add_input() { return add({.varies = true}); }

std::size_t Usage::add_constant(std::size_t position) { return add({.constant = position}); }

std::size_t Usage::add_node(std::vector<std::size_t> inputs, std::string letters, bool varies) {
  for (std::size_t i = 0; i < letters.size(); ++i) varies |= letters[i] != 'm' && vertices_[inputs[i]].varies;
  return add({varies, {}, std::move(inputs), std::move(letters)});
}

void Usage::Uses::include(const Uses& other) {
  as_data |= other.as_data;
  on_host |= other.on_host;
  as_weight |= other.as_weight;
  as_operand |= other.as_operand;
  as_statistic |= other.as_statistic;
}

Role Usage::Uses::role_of(const Tensor& value) const {
  if (!as_data || on_host || value.dtype() == DType::int64) return Role::none;
  if (!dtypes::differentiable.contains(value.dtype()))
    return value.size() > max_rank ? Role::buffer : Role::none;
  const bool learned =
      (as_weight && value.rank() > 0) ||
      (as_operand && value.size() > 1 && min(detail::widened(value)).item<double>() > mask_value);
  return learned && !as_statistic ? Role::trained : Role::buffer;
}

void Usage::assign_roles(std::vector<Constant>& constants) {
  std::vector<Uses> uses(constants.size());
  for (std::size_t v = vertices_.size(); v-- > 0;) {
    Vertex& vertex = vertices_[v];
    vertex.uses.as_data = true;
    if (vertex.constant) uses[*vertex.constant].include(vertex.uses);
    for (std::size_t i = 0; i < vertex.letters.size(); ++i) {
      const char letter = vertex.letters[i];
      Uses& input = vertices_[vertex.inputs[i]].uses;
      input.on_host |= letter == 'h';
      input.as_statistic |= letter == 's';
      if (letter == 'h' || letter == 'm') continue;
      if (vertex.varies) {
        input.include({.as_weight = letter == 'w' || letter == 'b', .as_operand = letter == 'v'});
      } else {
        input.include(letter == 'f' ? Uses{.on_host = vertex.uses.on_host} : vertex.uses);
      }
    }
  }
  for (std::size_t i = 0; i < constants.size(); ++i) constants[i].role = uses[i].role_of(constants[i].value);
}

}  // namespace reel::io::onnx
