#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <reel/dtype.hpp>
#include <reel/error.hpp>
#include <reel/shape.hpp>

namespace reel::detail {

/// One value in an error message. It only refers to the value, which keeps the code at each check small.
class REEL_API Piece {
 public:
  Piece(const char* text) : Piece(std::string_view(text)) {}
  Piece(const std::string& text) : Piece(std::string_view(text)) {}
  Piece(std::string_view text) : text_(text) {}
  Piece(DType dtype) : text_(to_string(dtype)) {}
  Piece(DTypeSet set) : kind_(Kind::set), set_(set) {}
  Piece(const Dims& dims) : kind_(Kind::dims), dims_(&dims) {}
  Piece(double value) : kind_(Kind::real), real_(value) {}
  template <std::integral I>
  Piece(I value) : kind_(Kind::integer), integer_(static_cast<std::int64_t>(value)) {}

  void append_to(std::string& message) const;

 private:
  enum class Kind : std::uint8_t { text, set, dims, real, integer };
  Kind kind_ = Kind::text;
  DTypeSet set_;
  std::string_view text_;
  const Dims* dims_ = nullptr;
  double real_ = 0;
  std::int64_t integer_ = 0;
};

/// The pieces, written one after the other.
REEL_API std::string join(std::initializer_list<Piece> pieces);

/// Adds an item to a list in words: "a, b, c".
inline void add_to_list(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

/// Out of line, so that the public headers compile where exceptions are turned off.
[[noreturn]] REEL_API void throw_invalid_argument(std::initializer_list<Piece> pieces);

/// Throws `E` with the message "op: pieces...".
template <class E = InvalidArgument, class... Pieces>
[[noreturn]] REEL_COLD void fail(std::string_view op, const Pieces&... pieces) {
#if defined(__cpp_exceptions)
  if constexpr (!std::same_as<E, InvalidArgument>) throw E(join({op, ": ", Piece(pieces)...}));
#endif
  throw_invalid_argument({op, ": ", Piece(pieces)...});
}

}  // namespace reel::detail
