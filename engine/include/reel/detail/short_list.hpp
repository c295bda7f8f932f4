#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace reel::detail {

/// A list of a fixed length, which allocates only if that is more than `Few`.
template <class T, std::size_t Few = 8>
class ShortList : public std::span<T> {
 public:
  explicit ShortList(std::size_t size) : many_(size > Few ? size : 0) {
    std::span<T>::operator=(std::span<T>(size > Few ? many_.data() : few_.data(), size));
  }
  ShortList(const ShortList&) = delete;
  ShortList& operator=(const ShortList&) = delete;
  ~ShortList() = default;

 private:
  std::array<T, Few> few_{};
  std::vector<T> many_;
};

}  // namespace reel::detail
