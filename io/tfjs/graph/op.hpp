#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/ops/activation.hpp>
#include <reel/ops/pad.hpp>

#include "../definition.hpp"

// The table of ops, under TensorFlow's names, and what its rows are written with.
namespace reel::io::tfjs {

/// The attributes of a node.
class Node {
 public:
  explicit Node(const Field& node) : node_(node) {}

  /// A number, a flag or a list of those.
  Field operator[](std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  std::vector<std::string> texts(std::string_view name) const;
  /// As in TensorFlow.js, every integer type is int32 and every real one is float32.
  DType dtype(std::string_view name, DType fallback = DType::float32) const;
  /// Absent if the rank is unknown.
  std::optional<Shape> shape(std::string_view name) const;
  bool channels_first() const;
  /// The number of inputs that carry data.
  std::size_t inputs() const;

  /// The attributes that were not asked for so far, and that may bear on the result.
  std::vector<std::string_view> unread() const;

 private:
  Field node_;
  mutable std::vector<std::string_view> read_;
};

/// A row of the table.
struct Op {
  /// An op without attributes.
  constexpr Op(std::string_view op, std::string_view letters, Tensors (*function)(Call&))
      : name(op), inputs(letters), run(function) {}
  /// An op that is made from its attributes, at load.
  constexpr Op(std::string_view op, std::string_view letters, Function (*maker)(const Node&))
      : name(op), inputs(letters), make(maker) {}

  Function function_for(const Node& node) const { return make != nullptr ? make(node) : run; }

  std::string_view name;
  /// A letter for each input, or for any number of them if a `*` follows:
  ///
  ///     x  a tensor                     h  read on the host: a shape, an axis, a count
  ///     w  learned, if it is constant   m  only measured: its shape is used, and no element
  ///     v  learned, if it is a vector   s  a statistic, which is never learned
  ///
  /// A `!` in front marks an op that draws random numbers.
  std::string_view inputs;
  Tensors (*run)(Call&) = nullptr;
  Function (*make)(const Node&) = nullptr;
};

/// The function of a row: its results, from the call `c`.
#define REEL_RUN(...) [](Call& c) -> Tensors { return {__VA_ARGS__}; }

std::span<const Op> array_ops();
std::span<const Op> image_ops();
std::span<const Op> index_ops();
std::span<const Op> math_ops();
std::span<const Op> window_ops();

/// Null for an op that the table lacks.
const Op* find_op(std::string_view name);
/// `Op::inputs` with one letter for each of `count` inputs. Rejects a count that the letters do not allow.
std::string spell_out(std::string_view letters, std::size_t count);

/// The values of inputs that are read on the host.
inline int integer_in(const Tensor& scalar) { return scalar.item<std::int32_t>(); }
inline double number_in(const Tensor& scalar) { return scalar.item<double>(); }
inline Dims dims_in(const Tensor& vector) { return vector.to_vector<std::int32_t>(); }
std::vector<Margin> margins_in(const Tensor& pairs);
/// The reverse of `dims_in`.
Tensor tensor_of(const Dims& dims);

/// What a fused op does after its product. The operands follow the product's two.
class Epilogue {
 public:
  explicit Epilogue(const Node& node);
  Tensor bias(const Call& call) const { return biased_ ? call[2] : Tensor(); }
  Activation activation(const Call& call) const;

 private:
  bool biased_ = false;
  bool sloped_ = false;
  Activation activation_;
};

/// What `dy` gives `x` through `op`: the gradient kernels that have no op of their own.
Tensor backward(const Tensor& x, const Tensor& dy, const std::function<Tensor(const Tensor&)>& op);

}  // namespace reel::io::tfjs
