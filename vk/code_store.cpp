#include "code_store.hpp"

#include "backend.hpp"

namespace reel::vk {

Tensor CodeStore::get(VulkanBackend& backend, std::span<const std::uint32_t> words) {
  constexpr std::int64_t store_bytes = std::int64_t{1} << 20U;
  constexpr std::int64_t word_bytes = sizeof(std::uint32_t);
  const TensorSpec spec{{std::ssize(words)}, DType::int32};
  const auto at = [&](std::int64_t offset) {
    return storage::wrap_buffer(backend, {std::shared_ptr<void>(), &whole_}, store_bytes, spec, offset);
  };
  ExitGuard::refuse_if_forked();
  const std::scoped_lock lock(mutex_);
  if (const auto known = offsets_.find(words); known != offsets_.end()) return at(known->second);
  if (!buffer_) {
    buffer_ = std::make_unique<Buffer>(backend.context(), store_bytes, Placement::device);
    whole_.region = buffer_->region(0, store_bytes);
  }
  const bool has_room = (end_ + std::ssize(words)) * word_bytes <= store_bytes;
  Tensor code = has_room ? at(end_) : storage::allocate(backend, spec);
  backend.upload(words.data(), code);
  if (has_room) {
    offsets_.emplace(std::vector(words.begin(), words.end()), end_);
    end_ += round_up(std::ssize(words), alignment / word_bytes);
  }
  return code;
}

}  // namespace reel::vk
