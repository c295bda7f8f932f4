// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#pragma once

#include "check.hpp"

// Between them, these call every public function, name every option and enumerator, and derive from every
// class that is meant for it.
namespace compat {

void use_tensors();
void use_math_ops();
void use_array_ops();
void use_spatial_ops();
void use_autodiff();
void use_extensions();
void use_layers();
void use_training();
/// `folder` is empty, and is written to.
void use_files(const fs::path& folder);
void open_checkpoints(const fs::path& fixtures, const fs::path& folder);
void use_xtensor();
void use_vulkan();

}  // namespace compat
