#pragma once

#include <functional>

#include <reel/tensor.hpp>

// Files are read and written on the host, wherever their tensors live.
namespace reel::io {

/// Where the tensors of a file go, and where they are put together first.
struct Destination {
  /// An undefined device stands for the thread's default.
  explicit Destination(const Device& wanted);

  /// A tensor on `host` for the reader to fill.
  Tensor allocate(const Shape& shape, DType dtype) const;
  /// A tensor on `device`, whose elements `read` writes into tensors on `host`, in order. One for a GPU comes
  /// in parts, so that the host never holds all of it.
  Tensor fill(const Shape& shape, DType dtype, const std::function<void(const Tensor& part)>& read) const;

  Device device;
  /// `device` itself, if its tensors are in host memory.
  Device host;
};

/// Keeps a new host tensor from taking more memory than its elements do.
void keep_tight(const Tensor& tensor, std::size_t tensors_in_file);

/// A dense tensor in host memory with the values of `tensor`, for a writer. No tape sees it.
Tensor on_host(const Tensor& tensor);

}  // namespace reel::io
