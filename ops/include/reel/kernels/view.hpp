#pragma once

#include <optional>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x) -> x under other strides, which the op has found to visit the elements in the same order.
struct Reshape {
  static constexpr std::string_view name = "reshape";
  Shape shape;
  Strides strides;
  Layout view(const Tensor& x) const { return {shape, strides, x.layout().offset}; }
};

/// (x) -> x with axis `order[i]` as axis i.
struct REEL_API Transpose {
  static constexpr std::string_view name = "transpose";
  Dims order;
  Layout view(const Tensor& x) const;
};

/// (x) -> x stretched to `shape`.
struct REEL_API BroadcastTo {
  static constexpr std::string_view name = "broadcast_to";
  Shape shape;
  Layout view(const Tensor& x) const;
};

/// (x) -> along each axis, the `size` elements from `begin` on that lie `step` apart. A step may be negative.
struct REEL_API Slice {
  static constexpr std::string_view name = "slice";
  Dims begin;
  Shape size;
  Dims step;
  Layout view(const Tensor& x) const;
};

/// (x) -> a tensor of `shape` that holds x at `region`, and `value` elsewhere. With 0 it is the adjoint of
/// `Slice`.
struct REEL_API Embed {
  static constexpr std::string_view name = "embed";
  Shape shape;
  Slice region;
  double value = 0;
  TensorSpec infer(Inputs inputs) const;
};

/// (part, total) -> total with `part` added at `region`. Only `total` may be moved in.
struct REEL_API AddToSlice {
  static constexpr std::string_view name = "add_to_slice";
  static constexpr bool in_place = true;
  Slice region;
  TensorSpec infer(Inputs inputs) const;
};

/// (part, x) -> x with `part` at `region`.
struct REEL_API ReplaceSlice {
  static constexpr std::string_view name = "replace_slice";
  Slice region;
  TensorSpec infer(Inputs inputs) const;
};

/// (x) -> a dense copy.
struct Copy {
  static constexpr std::string_view name = "contiguous";
  static TensorSpec infer(Inputs inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  bool operator==(const Copy&) const = default;
};

}  // namespace reel::kernels

namespace reel::detail {

/// Strides that give the elements of the non-empty `layout` the shape `shape`, if there are any.
REEL_API std::optional<Strides> restride(const Layout& layout, const Shape& shape);

}  // namespace reel::detail
