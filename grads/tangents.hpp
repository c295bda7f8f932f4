#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <reel/kernel.hpp>

// The rules of forward mode.
namespace reel::detail {

/// A call that has run, with the tangents of its inputs. An undefined tangent is zero; at least one is not.
struct Forward {
  const Invocation& call;
  std::span<const Tensor> tangents;

  template <class K>
  const K& kernel() const {
    return *static_cast<const K*>(call.kernel);
  }
  /// Undefined for an absent input, and so is its tangent.
  Tensor input(int i) const { return call.inputs.has(i) ? call.inputs[i] : Tensor(); }
  Tensor tangent(int i) const {
    return i < call.inputs.size() ? tangents[static_cast<std::size_t>(i)] : Tensor();
  }
  Tensor tangent_or_zeros(int i) const;
  const Tensor& output() const { return call.outputs[0]; }
};

/// Gives a tangent for each output, which may be undefined, or of a shape that broadcasts to the output's.
using TangentRule = std::vector<Tensor> (*)(const Forward&);

/// Only while the grad configs are registered.
void add_tangent_rule(const KernelType& type, TangentRule rule);
void register_tangent_rules();

/// The rule of any kernel that has no other. Its backward rule is linear in dy, and that map's own backward
/// pass is the Jacobian.
std::vector<Tensor> transpose_backward(const Forward& f);

/// What the kernel's rule gives, checked and in the outputs' shapes.
std::vector<Tensor> output_tangents(const Forward& f);

}  // namespace reel::detail
