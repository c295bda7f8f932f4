#include "text.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include <fast_float/fast_float.h>
#include <reel/detail/message.hpp>

namespace reel::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view replacement = "\ufffd";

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

/// The bytes at the start of `text` that are valid UTF-8.
std::size_t valid_length(std::string_view text) {
  std::size_t valid = 0;
  while (valid < text.size()) {
    const std::size_t length = character_length(text.substr(valid));
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

/// iconv, from one encoding to UTF-8.
class Transcoder {
 public:
  explicit Transcoder(const std::string& encoding) : state_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(state_) == -1)
      detail::fail("load_csv", "the encoding ", quote(encoding), " is unknown; iconv -l lists the names");
  }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(state_); }

  /// Appends to `text` the characters up to the first that is invalid or cut off, and says how many bytes
  /// they took.
  std::size_t append(std::string_view bytes, std::string& text) {
    char* from = const_cast<char*>(bytes.data());
    std::size_t left = bytes.size();
    convert(&from, &left, text);
    // Without input, iconv gives up a last letter that it held back in case an accent follows.
    convert(nullptr, nullptr, text);
    return bytes.size() - left;
  }

 private:
  void convert(char** from, std::size_t* left, std::string& text) {
    // Until it makes no progress, since on Windows iconv may set the errno of another C library.
    for (char* to = nullptr; to != buffer_.data();) {
      to = buffer_.data();
      std::size_t room = buffer_.size();
      iconv(state_, from, left, &to, &room);
      text.append(buffer_.data(), to);
    }
  }

  std::string buffer_ = std::string(1U << 16U, '\0');
  iconv_t state_;
};

/// UTF-16 or UTF-32, in units of `width` bytes. A bad unit is replaced, and half a unit at the end is
/// dropped.
DecodedText from_units(std::string_view bytes, const std::string& encoding, std::size_t width) {
  Transcoder transcoder(encoding);
  for (DecodedText result;; result.replaced = true) {
    bytes.remove_prefix(transcoder.append(bytes, result.text));
    if (bytes.size() < width) return result;
    result.text += replacement;
    bytes.remove_prefix(width);
  }
}

/// What is UTF-8 stays so: two programs may have written the file. The five bytes that the encoding leaves
/// out become the control characters of their numbers, as in browsers, so that different texts stay
/// different.
std::string from_windows_1252(std::string_view bytes) {
  Transcoder transcoder("WINDOWS-1252");
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    text += bytes.substr(0, length);
    if (length == 0 && transcoder.append(bytes.substr(0, 1), text) == 0) text += {'\xc2', bytes[0]};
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

bool is_utf8(std::string_view text) { return valid_length(text) == text.size(); }

DecodedText decode_text(std::string bytes, const std::string& encoding) {
  DecodedText result;
  if (lower(encoding) == "utf-8") {
    const std::size_t valid = valid_length(bytes);
    result.whole = valid == bytes.size();
    result.text = std::move(bytes.erase(valid));
  } else if (!encoding.empty()) {
    const std::size_t taken = Transcoder(encoding).append(bytes, result.text);
    // glibc lets codes beyond Unicode through.
    const std::size_t valid = valid_length(result.text);
    result.whole = taken == bytes.size() && valid == result.text.size();
    result.text.resize(valid);
  } else if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) {
    result = from_units(bytes, bytes[0] == 0 ? "UTF-32BE" : "UTF-32LE", 4);
  } else if (bytes.starts_with("\xff\xfe") || has_zeros_at(bytes, 1)) {
    result = from_units(bytes, "UTF-16LE", 2);
  } else if (bytes.starts_with("\xfe\xff") || has_zeros_at(bytes, 0)) {
    result = from_units(bytes, "UTF-16BE", 2);
  } else {
    result.guessed = !is_utf8(bytes);
    result.text = result.guessed ? from_windows_1252(bytes) : std::move(bytes);
  }
  if (result.text.starts_with("\ufeff")) result.text.erase(0, 3);
  return result;
}

std::filesystem::path path_from_utf8(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

std::string utf8_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the end.
  const fast_float::from_chars_result result = fast_float::from_chars(text.data(), end, value);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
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
