#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include <reel/ops/index.hpp>
#include <reel/ops/operand.hpp>

namespace reel {

/// `x` moved by `shifts[i]` places along axis `axes[i]`, or along each by a single shift. What leaves at one
/// end comes in at the other.
REEL_API Tensor roll(const Tensor& x, const Dims& shifts, const Axes& axes);

/// Each element along `axis`, `count` times in a row.
REEL_API Tensor repeat(const Tensor& x, std::int64_t count, int axis);
/// The same with a count for each element, in a vector that is read on the host.
REEL_API Tensor repeat(const Tensor& x, const Tensor& counts, int axis);

/// Which differences `diff` takes.
struct DiffOptions {
  /// How often they are taken. Each time the axis gets shorter by one.
  int order = 1;
  /// The axis along which the neighbours lie.
  int axis = -1;
};

/// Each element less the one before it.
REEL_API Tensor diff(const Tensor& x, const DiffOptions& options = {});

/// A copy of `x` in which `index(x, subscripts)` is `values`, which broadcast to that, and are converted as
/// by `cast`: NumPy's `x[1, 2:] = values`.
REEL_API Tensor slice_update(const Tensor& x, const std::vector<Subscript>& subscripts,
                             const Operand& values);
/// The same, without the `malloc` of a vector.
REEL_API Tensor slice_update(const Tensor& x, std::initializer_list<Subscript> subscripts,
                             const Operand& values);

/// The tensors as views of the shape that they broadcast to.
REEL_API std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);

/// Where `unfold` finds its patches. Each is one number, or one for the rows and one for the columns.
struct UnfoldOptions {
  /// The distance between patches.
  Dims stride = 1;
  /// How many zeros are put at each side of the images.
  Dims padding = 0;
  /// The distance between a patch's pixels.
  Dims dilation = 1;
};

/// The patches of `images [batch, height, width, channels]`, as `[batch, rows, columns, elements]`. The
/// elements go by row, column and channel, as those of a filter do.
REEL_API Tensor unfold(const Tensor& images, const Dims& size, const UnfoldOptions& options = {});

}  // namespace reel
