#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <reel/detail/pool.hpp>

namespace reel::detail {

/// Memory that is handed out by bumping a pointer, and goes back to a pool all at once. It runs no
/// destructors.
class REEL_API Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { clear(); }

  /// Chooses the pool, unless one is chosen. It must come before the first allocation, and takes a first
  /// chunk so that the pool stays alive.
  void draw_from(Pool& pool);
  /// Null until `draw_from`.
  Pool* pool() const noexcept { return pool_; }

  void* allocate(std::size_t bytes) {
    bytes = (bytes + alignof(std::max_align_t) - 1) & ~(alignof(std::max_align_t) - 1);
    if (bytes > left_) grow(bytes);
    void* memory = next_;
    next_ += bytes;
    left_ -= bytes;
    return memory;
  }

  /// `count` value-initialized objects.
  template <class T>
  std::span<T> make(std::size_t count) {
    T* first = static_cast<T*>(allocate(count * sizeof(T)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

  void clear() noexcept;

 private:
  struct alignas(std::max_align_t) Chunk {
    Chunk* previous;
    std::size_t bytes;
  };
  void grow(std::size_t bytes);

  Pool* pool_ = nullptr;
  Chunk* chunk_ = nullptr;
  std::byte* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace reel::detail
