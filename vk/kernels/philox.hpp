#pragma once

#include <concepts>
#include <cstdint>

#include <reel/generator.hpp>

#include "shaders.hpp"

namespace reel::vk {

std::uint32_t low_word(std::integral auto value) { return static_cast<std::uint32_t>(value); }

inline spirv::common::Philox philox_of(const RandomStream& stream) {
  return {.key = {low_word(stream.key), low_word(stream.key >> 32U)},
          .draw = {low_word(stream.draw), low_word(stream.draw >> 32U)}};
}

}  // namespace reel::vk
