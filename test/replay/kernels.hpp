#pragma once

#include "request.hpp"

namespace reel::replay {

/// The outputs of a kernel call. Throws `io::Unsupported` if the importer has no op for it.
Tensors run_kernel(const Request& r);

}  // namespace reel::replay
