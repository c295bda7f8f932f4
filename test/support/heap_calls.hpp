#pragma once

namespace reel::test {

/// How often a thread has called the C library's allocator, which `operator new` and `delete` use too.
struct HeapCalls {
  long allocations = 0;
  long frees = 0;
};

/// This thread's calls so far. A program that uses this has its malloc replaced by one that counts, which
/// needs glibc, and no sanitizer.
HeapCalls heap_calls() noexcept;

}  // namespace reel::test
