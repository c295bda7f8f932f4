#pragma once

#include <atomic>
#include <memory>

#include <reel/detail/platform.hpp>

namespace reel::detail {

/// A value of the whole library, declared `constinit`. Unlike a static local, it is still there for the
/// host's static destructors, and like one it is freed when the library is unloaded.
template <class T>
class Global : platform::Finalizer {
 public:
  /// The value. If there is none yet, it is `make()`; when threads race for that, one result is kept.
  template <class Make>
  T& get(const Make& make) {
    T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    std::unique_ptr<T> made(new T(make()));
    if (!value_.compare_exchange_strong(value, made.get(), std::memory_order_acq_rel)) return *value;
    finalize = [](Finalizer& self) { delete static_cast<Global&>(self).value_.exchange(nullptr); };
    platform::run_last(*this);
    return *made.release();
  }

 private:
  std::atomic<T*> value_{nullptr};
};

}  // namespace reel::detail
