#pragma once

#include <set>
#include <string>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/shape.hpp>

// How the importers refuse a model, or its inputs.
namespace reel::io {

/// Throws an `InvalidArgument` of the pieces. Callers further up add the layer or node, and the file.
template <class... Pieces>
[[noreturn]] void reject(const Pieces&... pieces) {
  throw InvalidArgument(detail::join({detail::Piece(pieces)...}));
}

/// Calls `f`, and puts `label` in front of what it rejects.
template <class F>
decltype(auto) within(std::string_view label, const F& f) {
  try {
    return f();
  } catch (const InvalidArgument& error) {
    reject(label, ": ", error.what());
  }
}

/// Thrown for what is valid in a model, and not implemented. It is collected, to be reported with the rest.
struct Unsupported {
  std::string what;
};

/// Rejects a model that uses any of `names`.
void check_supported(const std::set<std::string>& names);

/// Whether `shape` is `expected`, in which -1 is any size.
bool fits(const Shape& shape, const Shape& expected);

}  // namespace reel::io
