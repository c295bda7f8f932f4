#include "base64.hpp"

#include <stdexcept>

namespace reel::replay {
namespace {

constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string to_base64(std::span<const std::byte> bytes) {
  std::string text;
  unsigned pending = 0;
  unsigned bits = 0;
  for (const std::byte byte : bytes) {
    pending = pending << 8U | std::to_integer<unsigned>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += digits[(pending >> (bits - 6)) & 63U];
  }
  if (bits > 0) text += digits[(pending << (6 - bits)) & 63U];
  text.resize((text.size() + 3) / 4 * 4, '=');
  return text;
}

std::vector<std::byte> from_base64(std::string_view text) {
  std::vector<std::byte> bytes;
  unsigned pending = 0;
  unsigned bits = 0;
  for (const char character : text.substr(0, text.find('='))) {
    const std::size_t digit = digits.find(character);
    if (digit == std::string_view::npos) throw std::runtime_error("the data is not base64");
    pending = pending << 6U | static_cast<unsigned>(digit);
    for (bits += 6; bits >= 8; bits -= 8) bytes.push_back(static_cast<std::byte>(pending >> (bits - 8)));
  }
  return bytes;
}

}  // namespace reel::replay
