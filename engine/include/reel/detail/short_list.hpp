#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <reel/detail/pool.hpp>

namespace reel::detail {

/// A list of a fixed length, which takes a block from `pool` only if that is more than `Few`.
template <class T, std::size_t Few = 8>
class ShortList : public std::span<T> {
 public:
  ShortList(Pool& pool, std::size_t size) : many_(pool, size > Few ? static_cast<std::int64_t>(size) : 0) {
    std::span<T>::operator=(std::span<T>(size > Few ? many_.data() : few_.data(), size));
    if (size > Few) std::ranges::uninitialized_value_construct(*this);
  }
  ShortList(const ShortList&) = delete;
  ShortList& operator=(const ShortList&) = delete;
  ~ShortList() {
    if (this->size() > Few) std::ranges::destroy(*this);
  }

 private:
  std::array<T, Few> few_{};
  Scratch<T> many_;
};

}  // namespace reel::detail
