#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include <reel/tensor.hpp>

/// Tensors below the level of ops, for those who write kernels and backends. No tape sees these functions.
namespace reel {

/// The shape and dtype of a tensor that is yet to be computed.
struct TensorSpec {
  /// The size along each axis.
  Shape shape{};
  /// The type of the elements.
  DType dtype = DType::float32;

  /// Whether both agree.
  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

namespace detail {
struct TensorAccess {
  static const Node& node(const Tensor& tensor) { return tensor.node(); }
  static Tensor adopt(Node* node) noexcept {
    Tensor tensor;
    tensor.node_ = node;
    return tensor;
  }
  static Node* release(Tensor tensor) noexcept { return std::exchange(tensor.node_, nullptr); }
};

/// `storage::view` for a layout that is known to be within the buffer.
Tensor unchecked_view(const Tensor& base, const Layout& layout, DType dtype);

/// Whether the elements are the caller's, who may change them.
inline bool is_borrowed(const Tensor& tensor) {
  return TensorAccess::node(tensor).owner->storage == Node::Storage::borrowed;
}

/// Whether `strides` are those of row-major order, along the axes that are longer than 1.
constexpr bool is_row_major(const Shape& shape, const Strides& strides) {
  std::int64_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

/// A dense tensor in host memory, for a result whose first elements will be those of `head`. A buffer that
/// keeps growing by small amounts gets spare room at its end, which the first to ask may claim: the result
/// then starts at the address of `head`, and only its new elements are left to write.
Tensor allocate_after(const Tensor& head, const TensorSpec& spec, std::string_view op);
}  // namespace detail

namespace storage {

/// A dense tensor whose elements are not yet written. A negative or absurd shape is reported under `op`.
REEL_API Tensor allocate(Backend& backend, const TensorSpec& spec, std::string_view op = "allocate");

/// A tensor over host memory that Reel does not own and never writes. `first` is the element at index zero.
/// `keep_alive` is held until the last tensor that uses the memory is gone.
REEL_API Tensor wrap(Backend& backend, const void* first, const TensorSpec& spec, const Strides& strides,
                     std::shared_ptr<const void> keep_alive = {});

/// `wrap` for a backend whose memory is not the host's: a dense tensor that starts `offset` elements into a
/// buffer that Reel never writes or releases. `buffer` points to a handle that the backend understands as it
/// does those of `Backend::allocate`, and is held until the last tensor that uses it is gone.
REEL_API Tensor wrap_buffer(Backend& backend, std::shared_ptr<void> buffer, std::size_t bytes,
                            const TensorSpec& spec, std::int64_t offset = 0, std::string_view op = "borrow");

/// Another look at the buffer of `base`, with a fresh id. `layout`, in elements of `dtype`, must stay within
/// the buffer.
REEL_API Tensor view(const Tensor& base, const Layout& layout, DType dtype, std::string_view op = "view");
/// The same, with the dtype of `base`.
inline Tensor view(const Tensor& base, const Layout& layout) { return view(base, layout, base.dtype()); }

/// The same elements under a fresh id, so that tapes take them for another tensor.
REEL_API Tensor alias(const Tensor& tensor);

/// `tensor` itself if it is dense, else a dense copy.
REEL_API Tensor dense(const Tensor& tensor);

/// A dense copy of `tensor` on `backend`.
REEL_API Tensor transfer(const Tensor& tensor, Backend& backend);

/// The backend that holds the tensor.
inline Backend& backend(const Tensor& tensor) { return *detail::TensorAccess::node(tensor).backend; }

/// What `Backend::allocate` returned for the tensor's buffer; null if the buffer is empty.
inline void* buffer(const Tensor& tensor) { return detail::TensorAccess::node(tensor).buffer; }

/// The first element of a tensor in host memory, unchecked. Write only to a tensor that nobody has seen yet.
template <class T = std::byte>
T* address(const Tensor& tensor) {
  const detail::Node& node = detail::TensorAccess::node(tensor);
  void* first = static_cast<std::byte*>(node.buffer) +
                node.layout.offset * static_cast<std::int64_t>(size_of(node.dtype));
  return static_cast<T*>(first);
}

}  // namespace storage
}  // namespace reel
