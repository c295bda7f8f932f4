#pragma once

#include <reel/generator.hpp>

namespace reel::detail {

/// The generator that `options` name, or else this thread's.
template <class Options>
Generator& generator_of(const Options& options) {
  return options.generator != nullptr ? *options.generator : default_generator();
}

}  // namespace reel::detail
