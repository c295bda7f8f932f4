#include "checksum.hpp"

#include <zlib.h>

#include <reel/detail/sizes.hpp>
#include <reel/storage.hpp>

#include "staging.hpp"

namespace reel::io {

std::string checksum_of(const NamedTensors& tensors) {
  uLong crc = 0;
  for (const auto& [name, tensor] : tensors) {
    std::string heading = name + " " + std::string(to_string(tensor.dtype()));
    for (const std::int64_t size : tensor.shape()) heading += " " + std::to_string(size);
    heading += '\n';
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(heading.data()), heading.size());
    // To zlib, a null pointer asks for the initial value.
    if (tensor.size() == 0) continue;
    const Tensor host = on_host(tensor);
    crc = crc32_z(crc, storage::address<Bytef>(host), detail::byte_size(host));
  }
  return std::to_string(crc);
}

}  // namespace reel::io
