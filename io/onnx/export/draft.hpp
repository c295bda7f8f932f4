#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <reel/detail/graph.hpp>
#include <reel/kernels/elementwise.hpp>

#include "../document.hpp"

// Export turns a captured graph into a draft of ONNX nodes, for the sizes of one trace.
namespace reel::io::onnx {

inline constexpr std::int64_t exported_opset = 18;

using Name = std::string;

struct DraftAttribute {
  std::string_view name;
  std::variant<std::int64_t, float, std::string_view, Integers> value;

  bool operator==(const DraftAttribute&) const = default;
};

struct DraftNode {
  std::string_view op;
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  std::vector<DraftAttribute> attributes;

  bool operator==(const DraftNode&) const = default;
};

struct DraftConstant {
  Name name;
  Tensor value;
  bool from_variable = false;
};

class Draft {
 public:
  /// Appends a node, and gives the name of its first output. The others have ":1", ":2" behind that.
  Name add(std::string_view op, std::vector<Name> inputs, std::vector<DraftAttribute> attributes = {},
           int outputs = 1);
  /// Views that look at the same elements in the same way share an initializer. It is called `wanted` if it
  /// can be.
  Name constant(const Tensor& value, const Name& wanted = {});
  Name number(double value, DType dtype);
  Name integers(const Dims& values);
  Name cast(const Name& x, DType dtype);
  Name reshape(const Name& x, const Shape& shape);
  /// A name that no value has yet.
  Name claim(const Name& wanted);

  std::vector<DraftNode> nodes;
  std::vector<DraftConstant> constants;

 private:
  std::map<Name, int> claims_;
  std::map<std::vector<std::int64_t>, Name> views_;
};

/// A row of the element-wise table on operands of `dtype`, of which a condition is of bools.
Name add_formula(Draft& draft, kernels::Formula formula, DType dtype, const std::vector<Name>& operands);

/// Adds the calls of `graph`, whose arguments are `inputs`, and names its results `outputs`. A variable has
/// the name that `names` has for its id, or else its own.
void add_graph(Draft& draft, const detail::Graph& graph, const std::vector<Name>& inputs,
               const std::vector<Name>& outputs, const std::map<std::uint64_t, Name>& names);

inline Integers integers_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

}  // namespace reel::io::onnx
