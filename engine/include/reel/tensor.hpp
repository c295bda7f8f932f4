#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <reel/device.hpp>
#include <reel/dtype.hpp>
#include <reel/error.hpp>
#include <reel/shape.hpp>

namespace reel {

/// Where a tensor's elements lie in its buffer: element `i, j, ...` is at
/// `offset + i * strides[0] + j * strides[1] + ...`, counted in elements.
struct Layout {
  /// The size along each axis.
  Shape shape{};
  /// The distance between neighbours along each.
  Strides strides{};
  /// Where the element at index zero is.
  std::int64_t offset = 0;
};

/// The strides that read `layout` as if it were broadcast to a shape of `rank` axes.
constexpr Strides broadcast_strides(const Layout& layout, int rank) {
  Strides strides = Strides::filled(rank - layout.shape.size(), 0);
  for (int axis = 0; axis < layout.shape.size(); ++axis)
    strides.push_back(layout.shape[axis] == 1 ? 0 : layout.strides[axis]);
  return strides;
}

namespace detail {

struct DerivedForm;

/// What a Tensor points to. A node either owns a buffer, or is a view that holds a reference to the owner.
struct Node {
  enum class Storage : std::uint8_t {
    view,      ///< `owner` has the buffer.
    embedded,  ///< The elements follow the node, in the same block.
    backend,   ///< From `Backend::allocate`.
    borrowed,  ///< The caller's memory; a `shared_ptr` that may keep it alive follows the node.
  };

  std::atomic<std::uint32_t> references;
  DType dtype;
  Storage storage;
  bool dense;
  std::uint64_t id;
  std::int64_t size;
  Backend* backend;
  Node* owner;
  void* buffer;
  std::size_t buffer_bytes;
  Layout layout;
  /// An owner's: see derived.hpp.
  std::atomic<DerivedForm*> forms{nullptr};
  std::atomic<std::uint64_t> asked_forms{0};
  /// An owner's, if `allocate_after` made it: where the elements that are spoken for end.
  std::atomic<std::size_t> claimed_bytes{0};
};

REEL_API void destroy(Node* node) noexcept;
[[noreturn]] REEL_API void refuse_undefined();
struct TensorAccess;

}  // namespace detail

/// An immutable array of rank 0 to 8 on some device. A cheap handle: copies share the elements, and any
/// thread may read or drop one.
class REEL_API Tensor {
 public:
  /// An undefined tensor: an absent optional argument. Everything but `defined()` throws on it.
  Tensor() = default;
  /// Another handle to the same tensor.
  Tensor(const Tensor& other) noexcept : node_(other.node_) {
    if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
  }
  /// Leaves `other` undefined.
  Tensor(Tensor&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  /// Rebinds this handle; no element changes. Assigning to a temporary would do nothing, so it is refused.
  Tensor& operator=(Tensor other) & noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Tensor() {
    if (node_ != nullptr) drop(node_);
  }

  /// Whether this refers to a tensor.
  bool defined() const noexcept { return node_ != nullptr; }

  /// The size along each axis.
  const Shape& shape() const { return node().layout.shape; }
  /// The size along one axis, which may be negative.
  std::int64_t shape(int axis) const;
  /// The number of axes.
  int rank() const { return shape().size(); }
  /// The number of elements.
  std::int64_t size() const { return node().size; }
  /// The type of the elements.
  DType dtype() const { return node().dtype; }
  /// The device that holds the elements.
  Device device() const;

  /// Shape, strides and offset.
  const Layout& layout() const { return node().layout; }
  /// The distance between neighbours along each axis, in elements.
  const Strides& strides() const { return node().layout.strides; }
  /// Whether the elements are row-major, without gaps or repeats.
  bool is_dense() const { return node().dense; }
  /// The identity by which tapes know this tensor. Copies share it; every result, views included, has its
  /// own.
  std::uint64_t id() const { return node().id; }

  /// The same values on `device`. Differentiable, and free if the tensor is there already.
  [[nodiscard]] Tensor to(const Device& device) const;

  /// The only element, converted as by `cast`. Like every read, it waits for the device.
  template <Element T>
  T item() const {
    T value{};
    read("item", dtype_of<T>, &value, 1);
    return value;
  }

  /// Writes the elements to `out`, which must have exactly their number: row-major, converted as by `cast`.
  template <Element T, std::size_t N>
  void copy_to(std::span<T, N> out) const {
    read("copy_to", dtype_of<T>, out.data(), static_cast<std::int64_t>(out.size()));
  }

  /// The same into a vector or an array, which is not resized.
  template <class Container>
    requires requires(Container& out) { std::span(out); }
  void copy_to(Container& out) const {
    copy_to(std::span(out));
  }

  /// The elements: row-major, converted as by `cast`.
  template <Element T>
  std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::uint8_t> bytes(static_cast<std::size_t>(size()));
      read("to_vector", DType::boolean, bytes.data(), size());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(static_cast<std::size_t>(size()));
      read("to_vector", dtype_of<T>, values.data(), size());
      return values;
    }
  }

  /// The first element of a tensor in host memory; `strides()` leads to the others. `T` must match the dtype.
  template <Element T>
  const T* data() const {
    return static_cast<const T*>(host_data(dtype_of<T>));
  }

 private:
  friend struct detail::TensorAccess;

  const detail::Node& node() const {
    if (node_ == nullptr) detail::refuse_undefined();
    return *node_;
  }

  static void drop(detail::Node* node) noexcept {
    // The only handle cannot be copied by anyone else, which saves the atomic write in the common case.
    if (node->references.load(std::memory_order_acquire) == 1 ||
        node->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      detail::destroy(node);
    }
  }

  void read(const char* op, DType dtype, void* out, std::int64_t count) const;
  const void* host_data(DType dtype) const;

  detail::Node* node_ = nullptr;
};

/// The values in nested brackets, shortened if there are over 1,000, then the dtype, shape and device.
REEL_API std::string to_string(const Tensor& tensor);
/// Prints `to_string(tensor)`.
REEL_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace reel
