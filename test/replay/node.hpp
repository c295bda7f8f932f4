#pragma once

#include <string>

#include "request.hpp"

// A kernel call as a node of a TensorFlow graph.
namespace reel::replay {

/// Runs one node through the importer's table, and throws `io::Unsupported` if that lacks `op`. The
/// node has the request's attributes, since the importer reads `keepDims` as `keep_dims`. `changes` is a JSON
/// merge patch for those that TensorFlow names or writes otherwise: a member sets one, or removes it if it is
/// null.
Tensors run_node(const Request& r, const std::string& op, Tensors inputs,
                 const Json& changes = Json::object());

/// An attribute as a node's input: a number, or lists of numbers to any depth.
Tensor constant(const Json& value, DType dtype);
inline Tensor integers(const Json& value) { return constant(value, DType::int32); }
/// For an input that the importer reads on the host. It is float64, as a kernel's numbers are.
inline Tensor number(const Json& value) { return constant(value, DType::float64); }

/// A dtype's name as a node's attribute: "DT_FLOAT" for "float32".
Json data_type(const std::string& name);

}  // namespace reel::replay
