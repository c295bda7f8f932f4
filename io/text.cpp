#include "text.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace reel::io {
namespace {

using namespace std::string_view_literals;

constexpr std::uint32_t replacement = 0xfffd;

/// The bytes of the valid UTF-8 character that `text` starts with, or 0.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  // These bounds rule out overlong forms, surrogates, and what lies beyond Unicode.
  const unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (lead < 0xc2 || lead > 0xf4 || byte(1) < lowest || byte(1) > highest) return 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (std::size_t i = 2; i < length; ++i) {
    if (byte(i) >> 6U != 2) return 0;
  }
  return length;
}

void append(std::string& text, std::uint32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = replacement;
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> 6 * more);
  for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80U | (code >> 6 * i & 0x3fU));
}

std::string from_units(std::string_view bytes, std::size_t width, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    std::uint32_t value = 0;
    for (std::size_t i = 0; at + width <= bytes.size() && i < width; ++i)
      value = value << 8U | static_cast<unsigned char>(bytes[at + (big_endian ? i : width - 1 - i)]);
    return value;
  };
  std::string text;
  text.reserve(bytes.size() / width);
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    std::uint32_t code = unit(at);
    if (code >> 10U == 0x36 && unit(at + width) >> 10U == 0x37) {
      at += width;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit(at) & 0x3ffU));
    }
    append(text, code);
  }
  return text;
}

/// What is UTF-8 stays so: two programs may have written the file.
std::string from_windows_1252(std::string_view bytes) {
  constexpr std::u16string_view from_0x80 = u"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(from_0x80.size() == 32);
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    const unsigned byte = static_cast<unsigned char>(bytes[0]);
    if (length == 0) append(text, byte < 0xa0 ? from_0x80[byte - 0x80] : byte);
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

/// Whether many of the first bytes with this parity are zero, and few of the others, as in UTF-16.
bool has_zeros_at(std::string_view bytes, std::size_t parity) {
  const std::string_view start = bytes.substr(0, 4096);
  std::size_t there = 0;
  std::size_t elsewhere = 0;
  for (std::size_t i = 0; i < start.size(); ++i)
    (i % 2 == parity ? there : elsewhere) += start[i] == 0 ? 1 : 0;
  return there > start.size() / 5 && elsewhere <= there / 8;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

DecodedText decode_text(std::string bytes) {
  DecodedText result;
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) {
    result.text = from_units(bytes, 4, bytes[0] == 0);
  } else if (bytes.starts_with("\xff\xfe") || has_zeros_at(bytes, 1)) {
    result.text = from_units(bytes, 2, false);
  } else if (bytes.starts_with("\xfe\xff") || has_zeros_at(bytes, 0)) {
    result.text = from_units(bytes, 2, true);
  } else {
    result.guessed = !is_utf8(bytes);
    result.text = result.guessed ? from_windows_1252(bytes) : std::move(bytes);
  }
  if (result.text.starts_with("\ufeff")) result.text.erase(0, 3);
  return result;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  std::string result = "'";
  while (!text.empty() && result.size() <= longest) {
    const std::size_t length = character_length(text);
    const bool control = static_cast<unsigned char>(text[0]) < ' ' || text[0] == '\x7f';
    result += text[0] == '\t' ? "\\t" : length == 0 || control ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result + (text.empty() ? "'" : "...'");
}

}  // namespace reel::io
