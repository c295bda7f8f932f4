#include "staging.hpp"

#include <algorithm>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/storage.hpp>

#include "system.hpp"

namespace reel::io {
namespace {

/// How much of a tensor goes to a GPU at a time.
constexpr std::size_t part_bytes = std::size_t{4} << 20U;

}  // namespace

Destination::Destination(const Device& wanted)
    : device(detail::device_or_default(wanted)), host(device.backend().info().host_memory ? device : cpu()) {}

Tensor Destination::allocate(const Shape& shape, DType dtype) const {
  return storage::allocate(host.backend(), {shape, dtype}, "load");
}

Tensor Destination::fill(const Shape& shape, DType dtype,
                         const std::function<void(const Tensor& part)>& read) const {
  const auto piece = [&](const Shape& sizes) {
    const Tensor part = allocate(sizes, dtype);
    read(part);
    return part.to(device);
  };
  const auto most = static_cast<std::int64_t>(part_bytes / size_of(dtype));
  if (host == device || shape.product() <= most) return piece(shape);
  Tensor whole = storage::allocate(device.backend(), {shape, dtype}, "load");
  for (std::int64_t first = 0; first < whole.size(); first += most) {
    const std::int64_t count = std::min(most, whole.size() - first);
    device.backend().copy(piece({count}), storage::view(whole, {{count}, {1}, first}));
  }
  return whole;
}

// The pool rounds a block up by as much as a quarter, and a huge page would make that unused part resident.
// Small blocks have no huge pages, large ones lose little, and a process may have only so many mappings.
void keep_tight(const Tensor& tensor, std::size_t tensors_in_file) {
  const std::size_t bytes = detail::byte_size(tensor);
  if (bytes >= 256U << 10U && bytes < 64U << 20U && tensors_in_file <= 8192)
    prefer_small_pages(storage::address(tensor), bytes);
}

Tensor on_host(const Tensor& tensor) {
  return storage::backend(tensor).info().host_memory ? storage::dense(tensor)
                                                     : storage::transfer(tensor, cpu().backend());
}

}  // namespace reel::io
