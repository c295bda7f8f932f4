#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <reel/storage.hpp>

namespace reel::storage {

/// `wrap` for a backend whose memory is not the host's: a dense tensor that starts `offset` elements into a
/// buffer that Reel never writes or releases. `buffer` points to a handle that the backend understands as it
/// does those of `Backend::allocate`, and is held until the last tensor that uses it is gone.
REEL_API Tensor wrap_buffer(Backend& backend, std::shared_ptr<void> buffer, std::size_t bytes,
                            const TensorSpec& spec, std::int64_t offset = 0, std::string_view op = "borrow");

}  // namespace reel::storage
