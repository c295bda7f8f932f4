#include <reel/detail/arena.hpp>

#include <algorithm>

namespace reel::detail {

void Arena::draw_from(Pool& pool) {
  if (chunk_ != nullptr) return;
  pool_ = &pool;
  try {
    grow(0);
  } catch (...) {
    pool_ = nullptr;  // No chunk keeps it alive.
    throw;
  }
}

void Arena::grow(std::size_t bytes) {
  constexpr std::size_t usual_bytes = std::size_t{32} << 10U;
  const std::size_t total = std::max(usual_bytes, sizeof(Chunk) + bytes);
  chunk_ = new (pool_->allocate(total)) Chunk{chunk_, total};
  next_ = reinterpret_cast<std::byte*>(chunk_ + 1);
  left_ = total - sizeof(Chunk);
}

void Arena::clear() noexcept {
  while (Chunk* chunk = chunk_) {
    chunk_ = chunk->previous;
    pool_->release(chunk, chunk->bytes);
  }
  pool_ = nullptr;
  next_ = nullptr;
  left_ = 0;
}

}  // namespace reel::detail
