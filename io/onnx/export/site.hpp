#pragma once

#include <span>

#include <reel/default_device.hpp>
#include <reel/ops.hpp>

#include "draft.hpp"

namespace reel::io::onnx {

/// A value of the captured graph in the draft. A transposition is put off until a node needs it, so that
/// those around convolutions cancel.
struct Exported {
  Name name{};
  /// The value is `name` transposed by this.
  Dims order{};
  /// In place of those, for a constant or a variable, and a view of one.
  Tensor constant{};
  Name variable{};
};

/// One call of the graph, as the function that exports its kernel sees it.
struct Site {
  template <class K>
  const K& kernel() const {
    return call.kernel.as<K>();
  }
  bool has(std::size_t i) const { return i < call.inputs.size() && call.inputs[i] != detail::Graph::absent; }
  const Shape& shape(std::size_t i = 0) const { return graph[call.inputs.at(i)].spec.shape; }
  DType dtype(std::size_t i = 0) const { return graph[call.inputs.at(i)].spec.dtype; }
  const TensorSpec& result(std::size_t i = 0) const { return graph[call.outputs.at(i)].spec; }
  Exported& exported(std::size_t i) const { return values[static_cast<std::size_t>(call.inputs.at(i))]; }

  /// An input; empty if it is absent.
  Name operator[](std::size_t i) const { return has(i) ? transposed(i, in_order(shape(i).size())) : ""; }
  /// An input, with axes of size 1 in front as far as need be, transposed by `order`.
  Name transposed(std::size_t i, const Dims& order) const;
  /// The transposition that the inputs of the result's rank can most cheaply be given.
  Dims stored_order() const;
  /// Says that output `i`, transposed by `order`, is `name`.
  void give(const Name& name, const Dims& order = {}, std::size_t i = 0) const;
  [[noreturn]] void unsupported(std::string_view with) const {
    throw Unsupported{detail::join({call.kernel.type().name, " ", with})};
  }

  static Dims in_order(int rank);

  Draft& draft;
  const detail::Graph& graph;
  const detail::Graph::Call& call;
  std::vector<Exported>& values;
};

/// A row of the table of kernels.
struct KernelExport {
  std::string_view kernel;
  void (*add)(const Site&);
};

std::span<const KernelExport> array_exports();
std::span<const KernelExport> layer_exports();

}  // namespace reel::io::onnx
