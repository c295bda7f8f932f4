#pragma once

#include <utility>

#include <reel/generator.hpp>

namespace reel::nn {

/// Makes `generator` the thread's default while it lives.
class GeneratorScope {
 public:
  explicit GeneratorScope(Generator generator) : outer_(std::exchange(default_generator(), generator)) {}
  GeneratorScope(const GeneratorScope&) = delete;
  GeneratorScope& operator=(const GeneratorScope&) = delete;
  ~GeneratorScope() { default_generator() = outer_; }

 private:
  Generator outer_;
};

}  // namespace reel::nn
