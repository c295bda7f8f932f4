#pragma once

#include <string>

#include <reel/detail/observer.hpp>

namespace reel::test {

/// The names of the kernels that `f` runs, in order, with spaces between them.
template <class F>
std::string kernels_of(const F& f) {
  struct Log final : detail::Observer {
    bool only_measures() const noexcept override { return true; }
    void before_kernel(const detail::Invocation& call, Backend& /*backend*/) override {
      names += (names.empty() ? "" : " ") + std::string(call.type.name);
    }
    std::string names;
  };
  Log log;  // NOLINT(misc-const-correctness): the engine writes to it.
  f();
  return log.names;
}

}  // namespace reel::test
