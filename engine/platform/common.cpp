#include <algorithm>
#include <atomic>
#include <new>
#include <thread>

#include <reel/detail/platform.hpp>

#include "system.hpp"

namespace reel::detail::platform {
namespace {

/// From this size on, memory is mapped directly, so that giving it back really shrinks the process.
constexpr std::size_t mapped_bytes = std::size_t{256} << 10U;

/// Reading the limits takes a few system calls, which only a block of this size makes up for.
constexpr std::size_t checked_bytes = std::size_t{16} << 20U;

constinit std::atomic<Finalizer*> finalizers{nullptr};

}  // namespace

void* allocate(std::size_t bytes) noexcept {
  if (bytes < mapped_bytes) return ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  // A system that overcommits would agree to any size, and kill the process once it is written.
  if (bytes >= checked_bytes && bytes > memory_bytes()) return nullptr;
  return map_pages(bytes);
}

void release(void* memory, std::size_t bytes) noexcept {
  if (bytes < mapped_bytes) {
    ::operator delete(memory, std::align_val_t{alignment});
  } else {
    unmap_pages(memory, bytes);
  }
}

int usable_cores() {
  int cores = static_cast<int>(std::ranges::count(allowed_cores(), 1));
  if (cores == 0) cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::max(cores_within_quota(cores), 1);
}

void yield() noexcept { std::this_thread::yield(); }

void run_last(Finalizer& finalizer) noexcept {
  finalizer.next = finalizers.load();
  while (!finalizers.compare_exchange_weak(finalizer.next, &finalizer)) relax();
}

void run_finalizers() noexcept {
  while (Finalizer* finalizer = finalizers.exchange(nullptr)) {
    while (Finalizer* current = finalizer) {
      finalizer = current->next;
      current->finalize(*current);
    }
  }
}

}  // namespace reel::detail::platform
