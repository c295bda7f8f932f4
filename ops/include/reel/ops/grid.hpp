#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include <reel/default_float.hpp>
#include <reel/ops/create.hpp>

/// Tensors whose elements follow from their positions.
namespace reel {
namespace detail {

/// A C++ number that remembers whether it was an integer.
struct Number {
  template <class T>
    requires std::is_arithmetic_v<T>
  Number(T value) noexcept : real(static_cast<double>(value)), is_integer(std::is_integral_v<T>) {
    if constexpr (std::is_integral_v<T>) integer = static_cast<std::int64_t>(value);
  }

  double real;
  std::int64_t integer = 0;
  bool is_integer;
};

}  // namespace detail

/// `start, start + step, ...` up to, but without, `stop`. By default int32 if all three are integers, else
/// `default_float()`. Each element is computed in 64 bits and rounded once.
REEL_API Tensor arange(detail::Number start, detail::Number stop, detail::Number step,
                       const TensorOptions& options = {});
/// The same, with a step of 1.
REEL_API Tensor arange(detail::Number start, detail::Number stop, const TensorOptions& options = {});
/// The same, from 0.
REEL_API Tensor arange(detail::Number stop, const TensorOptions& options = {});

/// `count` evenly spaced numbers from `start` to `stop`, both included; one alone is `start`.
REEL_API Tensor linspace(double start, double stop, std::int64_t count, const TensorOptions& options = {});

/// Ones on the diagonal of the last two axes of `shape`, and zeros elsewhere. A single size stands for a
/// square: `eye(3)`, `eye({2, 3})`, `eye({batch, 3, 3})`.
REEL_API Tensor eye(const Shape& shape, const TensorOptions& options = {});

/// What `one_hot` writes, and where.
struct OneHotOptions {
  /// The value at each index, converted as by `cast`.
  double on = 1;
  /// The value everywhere else.
  double off = 0;
  /// That of the result. By default `default_float()`.
  DType dtype = detail::initial_float();
  /// Which axis of the result is the new one.
  int axis = -1;
};

/// For each int32 or int64 index, a line of `depth` elements that is on at that index. One out of range gives
/// a line that is all off.
REEL_API Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options = {});

/// A vector as the diagonal of a square matrix of zeros, or the diagonal of a matrix as a vector. A positive
/// `offset` means a diagonal above the main one.
REEL_API Tensor diag(const Tensor& x, std::int64_t offset = 0);

/// Such a diagonal of each matrix of `x [..., m, n]`.
REEL_API Tensor diagonal(const Tensor& x, std::int64_t offset = 0);
/// Such a square matrix for each vector along the last axis of `x`.
REEL_API Tensor diag_embed(const Tensor& x, std::int64_t offset = 0);

/// Zeros of the shape of `x` twice over, with `x[i...]` at `[i..., i...]`. For a vector it is `diag`.
REEL_API Tensor tensor_diag(const Tensor& x);

/// Which axis of a grid each vector runs along.
enum class GridIndexing : std::uint8_t {
  xy,  ///< As `ij`, but with the first two exchanged: x runs along the columns of an image.
  ij,  ///< Vector k runs along axis k.
};

/// How `meshgrid` orders its axes.
struct MeshgridOptions {
  /// Which axis each vector runs along.
  GridIndexing indexing = GridIndexing::xy;
};

/// Each tensor flattened, and broadcast to a grid that has one axis for each of them.
REEL_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                      const MeshgridOptions& options = {});

}  // namespace reel
