#include <reel/backend.hpp>

#include <cstring>
#include <utility>

namespace reel {
namespace {

std::size_t bytes_of(const Tensor& tensor) {
  return static_cast<std::size_t>(tensor.size()) * size_of(tensor.dtype());
}

}  // namespace

Backend::Backend(BackendInfo info) : info_(std::move(info)), pool_(*this) {}

Backend::~Backend() = default;

void* Backend::allocate(std::size_t bytes) { return pool_.allocate(bytes); }

void Backend::release(void* buffer, std::size_t bytes) noexcept { pool_.release(buffer, bytes); }

void Backend::upload(const void* from, const Tensor& to) {
  std::memcpy(storage::address(to), from, bytes_of(to));
}

void Backend::download(const Tensor& from, void* to) {
  std::memcpy(to, storage::address(from), bytes_of(from));
}

DeviceStats Backend::stats() const { return {.allocations = pool_.misses()}; }

MemoryStats Backend::memory() const { return pool_.memory(); }

void Backend::reset_peak_memory() { pool_.reset_peak(); }

void Backend::trim_memory() { pool_.trim(); }

}  // namespace reel
