#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <unordered_map>
#include <vector>

#include <reel/detail/tape.hpp>

namespace reel::detail {

/// Forward mode. While it lives, each op on this thread that depends on a watched tensor also gets its
/// tangent. It is one of the thread's tapes, so it nests with the others, and `NoGrad` pauses it.
class ForwardTape final : private Tangents {
 public:
  ForwardTape();
  ForwardTape(const ForwardTape&) = delete;
  ForwardTape& operator=(const ForwardTape&) = delete;
  ~ForwardTape();

  /// The id of `x` must be its own.
  void watch(const Tensor& x, const Tensor& tangent);
  /// Undefined if it is zero. Throws if a kernel on the way has no derivative.
  Tensor tangent_of(const Tensor& y) const;

 private:
  struct Dual {
    /// Held only to learn when nobody else holds it, since the tangent can go then.
    Tensor value;
    Tensor tangent;
    /// Why there is no tangent, which matters only if a result depends on it.
    std::exception_ptr error{};
  };

  bool follows(std::uint64_t id) const noexcept override { return duals_.contains(id); }
  void push(const Invocation& call) override;
  void drop_unused();

  std::unordered_map<std::uint64_t, Dual> duals_;
  /// The ids of those that ops have made, oldest first.
  std::vector<std::uint64_t> computed_;
  std::size_t next_sweep_ = 0;
  ForwardTape* outer_;
  Tape tape_{*this};
};

}  // namespace reel::detail
