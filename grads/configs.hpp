#pragma once

#include "families.hpp"

namespace reel::detail {

/// Registers the library's grad configs, the first time that it is called.
void register_grad_configs();

void register_checkpoint_gradients();
void register_compiled_gradients();
void register_custom_gradients();

// Each is defined in rules/FAMILY.cpp.
#define REEL_DECLARE(family) void register_##family##_gradients();
REEL_FAMILIES(REEL_DECLARE)
#undef REEL_DECLARE

}  // namespace reel::detail
