#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>

#include <reel/tensor.hpp>

namespace reel {

/// The dtype and device of a new tensor.
struct TensorOptions {
  /// By default that of the values given, or of the tensor to imitate; else `default_float()`.
  std::optional<DType> dtype{};
  /// By default that of the tensor to imitate; else the thread's default device.
  Device device{};
};

namespace detail {

template <class R>
using element_of = std::remove_cvref_t<decltype(*std::data(std::declval<const R&>()))>;

template <class R>
concept ElementRange = Element<element_of<R>> && requires(const R& range) { std::size(range); };

REEL_API Tensor from_host(const void* data, std::size_t count, DType dtype, const Shape& shape,
                          const TensorOptions& options);
REEL_API Tensor borrow(const void* data, std::size_t count, DType dtype, const Shape& shape,
                       const Device& device, std::shared_ptr<const void> keep_alive);

/// Gathers the rows of a nested literal, and checks that they are of one length.
class REEL_API Literal {
 public:
  template <class Item>
  void add(std::initializer_list<Item> items, int axis = 0) {
    check_length(axis, items.size());
    if constexpr (Element<Item>) {
      append(items.begin(), items.size() * sizeof(Item));
    } else {
      for (const Item& item : items) add(item, axis + 1);
    }
  }
  Tensor finish(DType dtype, const TensorOptions& options) const;

 private:
  void check_length(int axis, std::size_t length);
  void append(const void* data, std::size_t bytes);

  Shape shape_;
  std::vector<std::byte> bytes_;
};

template <Element T, class Item>
Tensor literal(std::initializer_list<Item> items, const TensorOptions& options) {
  Literal literal;
  literal.add(items);
  return literal.finish(dtype_of<T>, options);
}

}  // namespace detail

/// A scalar. The type of `value` gives the dtype: `2.f` is float32, `2.` is float64.
template <Element T>
Tensor tensor(T value, const TensorOptions& options = {}) {
  return detail::from_host(&value, 1, dtype_of<T>, {}, options);
}

/// A vector from a literal: `tensor({1.f, 2.f})`.
template <Element T>
Tensor tensor(std::initializer_list<T> values, const TensorOptions& options = {}) {
  return detail::from_host(values.begin(), values.size(), dtype_of<T>, {values.size()}, options);
}
/// A matrix from a literal: `tensor({{1.f, 2.f}, {3.f, 4.f}})`.
template <Element T>
Tensor tensor(std::initializer_list<std::initializer_list<T>> values, const TensorOptions& options = {}) {
  return detail::literal<T>(values, options);
}
/// The same for rank 3.
template <Element T>
Tensor tensor(std::initializer_list<std::initializer_list<std::initializer_list<T>>> values,
              const TensorOptions& options = {}) {
  return detail::literal<T>(values, options);
}
/// The same for rank 4.
template <Element T>
Tensor tensor(
    std::initializer_list<std::initializer_list<std::initializer_list<std::initializer_list<T>>>> values,
    const TensorOptions& options = {}) {
  return detail::literal<T>(values, options);
}

/// A copy of a vector, array or span, as a tensor of rank 1.
template <detail::ElementRange R>
Tensor tensor(const R& values, const TensorOptions& options = {}) {
  return detail::from_host(std::data(values), std::size(values), dtype_of<detail::element_of<R>>,
                           {std::size(values)}, options);
}

/// A copy of the row-major `values` of a vector, array or span, in the given shape.
template <detail::ElementRange R>
Tensor from_values(const R& values, const Shape& shape, const TensorOptions& options = {}) {
  return detail::from_host(std::data(values), std::size(values), dtype_of<detail::element_of<R>>, shape,
                           options);
}

/// Where a borrowed tensor lives, and what keeps its memory.
struct BorrowOptions {
  /// A device with host memory. By default the thread's default device if it has that, else `cpu()`.
  Device device{};
  /// Held until the last tensor that uses the memory is gone.
  std::shared_ptr<const void> keep_alive{};
};

/// The row-major `values` as a tensor, without a copy. Reel never writes to them. They must outlive the
/// tensor and its views, and stay unchanged while an op or a tape uses them.
template <detail::ElementRange R>
Tensor borrow(const R& values, const Shape& shape, BorrowOptions options = {}) {
  return detail::borrow(std::data(values), std::size(values), dtype_of<detail::element_of<R>>, shape,
                        options.device, std::move(options.keep_alive));
}
/// A temporary container would be gone before the tensor is used.
template <class T, class Allocator>
Tensor borrow(std::vector<T, Allocator>&& values, const Shape& shape, BorrowOptions options = {}) = delete;

/// A tensor whose elements are all `value`.
REEL_API Tensor full(const Shape& shape, double value, const TensorOptions& options = {});
/// A tensor of zeros.
REEL_API Tensor zeros(const Shape& shape, const TensorOptions& options = {});
/// A tensor of ones.
REEL_API Tensor ones(const Shape& shape, const TensorOptions& options = {});

/// `full` with the shape, dtype and device of `x`.
REEL_API Tensor full_like(const Tensor& x, double value, const TensorOptions& options = {});
/// `zeros` with the shape, dtype and device of `x`.
REEL_API Tensor zeros_like(const Tensor& x, const TensorOptions& options = {});
/// `ones` with the shape, dtype and device of `x`.
REEL_API Tensor ones_like(const Tensor& x, const TensorOptions& options = {});

}  // namespace reel
