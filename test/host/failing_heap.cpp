#include "failing_heap.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace reel::test {
namespace {

constinit thread_local Shortage* shortage = nullptr;
constinit std::atomic<std::int64_t> blocks{0};

constexpr std::align_val_t ordinary{alignof(std::max_align_t)};

void* take(std::size_t bytes, std::align_val_t alignment) noexcept {
  void* block = nullptr;
  if (Shortage::refuses() ||
      posix_memalign(&block, static_cast<std::size_t>(std::max(alignment, ordinary)), bytes) != 0)
    return nullptr;
  ++blocks;
  return block;
}

void* take_or_throw(std::size_t bytes, std::align_val_t alignment) {
  if (void* block = take(bytes, alignment)) return block;
  throw std::bad_alloc();
}

void give_back(void* block) noexcept {
  if (block != nullptr) --blocks;
  std::free(block);
}

}  // namespace

Shortage::Shortage(std::int64_t granted, std::int64_t refused) noexcept
    : granted_(granted), refused_(refused) {
  shortage = this;
}

Shortage::~Shortage() { shortage = nullptr; }

bool Shortage::refuses() noexcept {
  if (shortage == nullptr) return false;
  const std::int64_t beyond = shortage->asked_++ - shortage->granted_;
  return beyond >= 0 && beyond < shortage->refused_;
}

std::int64_t blocks_in_use() noexcept { return blocks; }

}  // namespace reel::test

namespace heap = reel::test;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// The forms for arrays call these, unless a sanitizer has replaced them all.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(size_t bytes) { return heap::take_or_throw(bytes, heap::ordinary); }
void* operator new(size_t bytes, align_val_t to) { return heap::take_or_throw(bytes, to); }
void* operator new(size_t bytes, const nothrow_t&) noexcept { return heap::take(bytes, heap::ordinary); }
void* operator new(size_t bytes, align_val_t to, const nothrow_t&) noexcept { return heap::take(bytes, to); }
void operator delete(void* block) noexcept { heap::give_back(block); }
void operator delete(void* block, size_t) noexcept { heap::give_back(block); }
void operator delete(void* block, align_val_t) noexcept { heap::give_back(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { heap::give_back(block); }

extern "C" void* mmap(void* address, size_t bytes, int protection, int flags, int file,
                      off_t offset) noexcept {
  if (heap::Shortage::refuses()) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  flags |= MAP_NORESERVE;
  void* mapped = reinterpret_cast<void*>(syscall(SYS_mmap, address, bytes, protection, flags, file, offset));
  if (mapped != MAP_FAILED) ++heap::blocks;
  return mapped;
}

extern "C" int munmap(void* address, size_t bytes) noexcept {
  --heap::blocks;
  return static_cast<int>(syscall(SYS_munmap, address, bytes));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
