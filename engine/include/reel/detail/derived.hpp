#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <reel/tensor.hpp>

// Derived forms of a buffer, such as weights that are packed or transformed for a product.
// Tensors are immutable, so a form stays right until its buffer is freed or overwritten, and goes with it.
namespace reel::detail {

/// The numbers that tell one form of a buffer from another.
class FormKey {
 public:
  /// `kind` is that of the form. The key goes on with where `first` lies in the buffer of `source`.
  REEL_API FormKey(const Tensor& source, std::int64_t kind, const void* first);
  /// For a form of all that the view `source` looks at.
  REEL_API FormKey(const Tensor& source, std::int64_t kind);

  FormKey& add(std::int64_t number) {
    numbers_.at(size_++) = number;
    return *this;
  }
  std::uint64_t hash() const noexcept;
  friend bool operator==(const FormKey& a, const FormKey& b) {
    return a.size_ == b.size_ && std::memcmp(&a.numbers_, &b.numbers_, a.size_ * sizeof(std::int64_t)) == 0;
  }

 private:
  std::array<std::int64_t, 30> numbers_;  ///< Only those in use are initialized.
  std::size_t size_ = 0;
};

/// The form `key` of the buffer of `source`, which `fill(context, memory)` writes if it is not there yet. It
/// is aligned to 64 bytes, and lasts as long as `source`. Takes no lock.
///
/// Null if it is not worth keeping: the first time that it is asked for, since most values are used once; for
/// borrowed memory, which can change; and beyond the limits of the buffer or of its device.
REEL_API const void* derived_form(const Tensor& source, const FormKey& key, std::size_t bytes,
                                  const void* context, void (*fill)(const void*, void*));

/// The same with `count` values that `fill(T*)` writes.
template <class T, class Fill>
const T* derived_form(const Tensor& source, const FormKey& key, std::int64_t count, const Fill& fill) {
  const auto call = [](const void* f, void* to) { (*static_cast<const Fill*>(f))(static_cast<T*>(to)); };
  return static_cast<const T*>(
      derived_form(source, key, static_cast<std::size_t>(count) * sizeof(T), &fill, call));
}

/// `storage::dense(source)` on any device, where a copy is kept as a form is. Such copies count as live
/// memory.
REEL_API Tensor cached_dense(const Tensor& source);

/// Frees the forms of a buffer that no other thread can see.
void drop_derived_forms(Node& owner) noexcept;

}  // namespace reel::detail
