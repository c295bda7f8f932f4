#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <reel/tensor.hpp>

#include "allocator.hpp"

namespace reel::vk {

class VulkanBackend;

/// Keeps the programs of fused kernels on the device, so that each is uploaded once.
class CodeStore {
 public:
  /// `words` as an int32 tensor on `backend`, whose store this is. Once it is full, new ones are uploaded
  /// each time.
  Tensor get(VulkanBackend& backend, std::span<const std::uint32_t> words);

 private:
  struct Before {
    using is_transparent = void;
    bool operator()(std::span<const std::uint32_t> a, std::span<const std::uint32_t> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };

  std::mutex mutex_;
  /// It is no block of the allocator, which could then not give all memory back.
  std::unique_ptr<Buffer> buffer_;
  Allocation whole_;
  /// In words.
  std::map<std::vector<std::uint32_t>, std::int64_t, Before> offsets_;
  std::int64_t end_ = 0;
};

}  // namespace reel::vk
