#pragma once

// Tensors, ops, gradients, layers and devices. Files are in <reel/io.hpp>, which needs the reel-io library.

#if __cplusplus < 202002L
#error "Reel needs C++20: compile with -std=c++20 or later"
#endif

#include <reel/check_gradients.hpp>
#include <reel/compile.hpp>
#include <reel/cpu_device.hpp>
#include <reel/custom_gradient.hpp>
#include <reel/default_float.hpp>
#include <reel/error.hpp>
#include <reel/finite_check.hpp>
#include <reel/fuse.hpp>
#include <reel/grad.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/nn.hpp>
#include <reel/open_device.hpp>
#include <reel/ops.hpp>
#include <reel/precision.hpp>
#include <reel/profiler.hpp>
#include <reel/tensor.hpp>
#include <reel/transforms.hpp>
#include <reel/variable.hpp>
#include <reel/version.hpp>
#include <reel/vmap.hpp>
#include <reel/vulkan_device.hpp>
