#include <reel/tensor.hpp>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/kernel.hpp>

namespace reel {

using detail::fail;

namespace {

void show_host_read(const Tensor& x) {
  for (detail::Observer* o = detail::Observer::innermost(); o != nullptr; o = o->outer()) o->host_read(x);
}

}  // namespace

void detail::refuse_undefined() {
  fail("Tensor", "the tensor is undefined: default-constructed or moved from");
}

std::int64_t Tensor::shape(int axis) const { return shape()[resolve_axis(axis, shape(), "shape")]; }

Device Tensor::device() const { return Device(node().backend->shared_from_this()); }

Tensor Tensor::to(const Device& device) const {
  if (&device.backend() == node().backend) return *this;
  Tensor copy = storage::transfer(*this, device.backend());
  record(kernels::ToDevice{this->device()}, {this, 1}, {&copy, 1});
  return copy;
}

void Tensor::read(const char* op, DType dtype, void* out, std::int64_t count) const {
  if (count != size()) fail(op, "a tensor of shape ", shape(), " has ", size(), " elements, not ", count);
  Backend& backend = *node().backend;
  if (count == 0) return backend.synchronize();  // A bad index is due at any read.
  show_host_read(*this);
  const Tensor source = storage::dense(*this);
  if (dtype == source.dtype()) {
    backend.download(source, out);
  } else if (backend.info().host_memory) {
    backend.synchronize();
    detail::convert(source.dtype(), storage::address(source), dtype, out, count);
  } else {
    const detail::Scratch<std::byte> host(backend.pool(), detail::byte_size(source));
    backend.download(source, host.data());
    detail::convert(source.dtype(), host.data(), dtype, out, count);
  }
}

const void* Tensor::host_data(DType dtype) const {
  Backend& backend = *node().backend;
  if (dtype != node().dtype) fail("data", "the tensor holds ", node().dtype, ", not ", dtype);
  if (!backend.info().host_memory) {
    fail("data", "the tensor is on ", backend.info().name,
         ", not in host memory; use to(cpu()) or to_vector()");
  }
  show_host_read(*this);
  backend.synchronize();
  return storage::address(*this);
}

}  // namespace reel
