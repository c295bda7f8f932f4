#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <reel/device.hpp>
#include <reel/named_tensors.hpp>

#include "call.hpp"

// What the handles stand for. That of a tensor is its node, with one reference, so making one needs no
// malloc.
struct reel_device {
  reel::Device device;
};

struct reel_named_tensors {
  reel::NamedTensors tensors;
};

namespace reel::capi {

Device device_of(const reel_device* handle);

Tensor tensor_of(const Call& call, const reel_tensor* handle, std::string_view what = "tensor");
reel_tensor* handle_of(Tensor tensor) noexcept;

DType dtype_named(const Call& call, reel_dtype code);
reel_dtype code_of(DType dtype) noexcept;

Dims dims_of(const Call& call, const std::int64_t* values, std::size_t count, std::string_view what);

/// Refuses an address at which no element of `dtype` can lie.
void check_aligned(const Call& call, const void* data, DType dtype);

}  // namespace reel::capi
