#include "heap_calls.hpp"

#include <cerrno>
#include <cstddef>

namespace {
constinit thread_local reel::test::HeapCalls calls;
}

reel::test::HeapCalls reel::test::heap_calls() noexcept { return calls; }

// Other libraries must see these, and clang would hide them.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* block);

void free(void* block) noexcept {
  if (block != nullptr) ++calls.frees;
  __libc_free(block);
}

void* malloc(std::size_t size) noexcept {
  ++calls.allocations;
  return __libc_malloc(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  ++calls.allocations;
  return __libc_calloc(count, size);
}

void* realloc(void* block, std::size_t size) noexcept {
  ++calls.allocations;
  return __libc_realloc(block, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++calls.allocations;
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  *block = aligned_alloc(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
