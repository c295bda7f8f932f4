#pragma once

#include <cstdint>

// A program that links this has its own `operator new` and `mmap`, which count, and fail on request.
// Otherwise this `mmap` agrees to any size, as on a system that overcommits.
namespace reel::test {

/// While it lives, allocations fail on this thread.
class Shortage {
 public:
  /// Lets `granted` allocations pass, and refuses the next `refused`.
  Shortage(std::int64_t granted, std::int64_t refused) noexcept;
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  /// Whether it has refused one.
  bool struck() const noexcept { return asked_ > granted_; }

  /// Counts an allocation of this thread, and says whether it has to fail.
  static bool refuses() noexcept;

 private:
  std::int64_t granted_;
  std::int64_t refused_;
  std::int64_t asked_ = 0;
};

/// The blocks that all threads have got from either function and not given back.
std::int64_t blocks_in_use() noexcept;

}  // namespace reel::test
