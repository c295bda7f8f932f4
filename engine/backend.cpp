#include <reel/backend.hpp>

#include <cstring>
#include <utility>

#include <reel/detail/sizes.hpp>

namespace reel {

Backend::Backend(BackendInfo info) : info_(std::move(info)), pool_(*this) {}

Backend::~Backend() = default;

void* Backend::allocate(std::size_t bytes) { return pool_.allocate(bytes); }

void Backend::release(void* buffer, std::size_t bytes) noexcept { pool_.release(buffer, bytes); }

void Backend::upload(const void* from, const Tensor& to) {
  std::memcpy(storage::address(to), from, detail::byte_size(to));
}

void Backend::download(const Tensor& from, void* to) {
  std::memcpy(to, storage::address(from), detail::byte_size(from));
}

DeviceStats Backend::stats() const { return {.allocations = pool_.misses()}; }

MemoryStats Backend::memory() const { return pool_.memory(); }

void Backend::reset_peak_memory() { pool_.reset_peak(); }

void Backend::trim_memory() { pool_.trim(); }

}  // namespace reel
