#include <reel/detail/message.hpp>

#include <array>
#include <charconv>
#include <limits>
#include <vector>

namespace reel::detail {
namespace {

/// "int32, float32 or float64".
std::string list(DTypeSet set) {
  std::vector<std::string_view> names;
  for (int i = 0; i < std::numeric_limits<unsigned>::digits; ++i) {
    if (set.contains(static_cast<DType>(i))) names.push_back(to_string(static_cast<DType>(i)));
  }
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += names[i];
  }
  return text;
}

}  // namespace

void Piece::append_to(std::string& message) const {
  std::array<char, 32> digits{};
  switch (kind_) {
    case Kind::text:
      message += text_;
      break;
    case Kind::set:
      message += list(set_);
      break;
    case Kind::dims:
      message += to_string(*dims_);
      break;
    case Kind::real:
      message.append(digits.data(),
                     std::to_chars(digits.begin(), digits.end(), real_, std::chars_format::general, 7).ptr);
      break;
    case Kind::integer:
      message += std::to_string(integer_);
      break;
  }
}

std::string join(std::initializer_list<Piece> pieces) {
  std::string message;
  for (const Piece& piece : pieces) piece.append_to(message);
  return message;
}

void throw_invalid_argument(std::initializer_list<Piece> pieces) { throw InvalidArgument(join(pieces)); }

}  // namespace reel::detail
