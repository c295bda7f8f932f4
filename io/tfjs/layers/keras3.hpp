#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <reel/ops/operand.hpp>

#include "layer.hpp"

// What only the files of Keras 3 have: operators among the layers, arrays in the description, and other
// rules.
namespace reel::io::tfjs {

/// A number, nested lists of them, or a NumPy array, in a model's description.
class Constant {
 public:
  explicit Constant(const Field& field);

  /// On the default device.
  Tensor tensor() const;
  /// A lone number stays a C++ number.
  Operand operand() const;

 private:
  void append(const Field& item, int axis);

  Shape shape_;
  std::vector<float> values_;
};

/// The function of a `call` that is an operator, such as `x * 0.5`. Keras saves those like layers, some under
/// the same class names, but passes their operands one by one, where a merge layer takes a list.
std::optional<Function> operator_call(const Layer& layer, const Field& call);

/// What a layer's `call` is given beyond tensors and the training mode, as in "the argument scale"; else
/// empty.
std::string unknown_argument(const Field& call);

/// Whether Keras 3 passes a mask on through a layer of this class. TensorFlow.js does wherever the shapes
/// fit.
bool passes_mask(std::string_view type);

/// Whether an option cannot change a loaded layer's results: it is about making weights, or they imply it.
bool is_inert(std::string_view option);

/// What a .keras file calls the next layer of a list: the second Conv2DTranspose is "conv2d_transpose_1".
/// `counts` has the layers so far, by class.
std::string place_of(const std::string& type, std::map<std::string, int>& counts);

}  // namespace reel::io::tfjs
