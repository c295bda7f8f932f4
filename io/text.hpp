#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// Text from files, whatever the process's locale.
namespace reel::io {

bool is_utf8(std::string_view text);

struct DecodedText {
  /// UTF-8, without a byte-order mark.
  std::string text;
  /// Whether some bytes were no Unicode, and were taken for Windows-1252.
  bool guessed = false;
  /// Whether some were invalid in UTF-16 or UTF-32, and became U+FFFD.
  bool replaced = false;
  /// False if `text` stops at bytes that are invalid in the encoding that was named.
  bool whole = true;
};

/// Decodes `encoding`, which is a name that iconv knows. Without one: UTF-8, UTF-16, UTF-32 with a byte-order
/// mark, or else Windows-1252, with U+FFFD for what is invalid.
DecodedText decode_text(std::string bytes, const std::string& encoding);

/// Files name other files in UTF-8, whatever the code page of Windows.
std::filesystem::path path_from_utf8(std::string_view text);
std::string utf8_of(const std::filesystem::path& path);

/// The number, if all of `text` is one as C writes it. One that is out of range becomes infinity or 0.
std::optional<double> parse_double(std::string_view text);

/// With the ASCII letters in lower case.
std::string lower(std::string_view text);

/// Whether `asked` names a column but for case, or for the "# " before a header that is a comment.
inline bool is_like_column_name(std::string_view asked, const std::string& name) {
  return lower(name) == lower(asked) || "# " + name == asked;
}

/// A file's text for a message: in quotes, shortened, on one line, and with nothing that steers a terminal.
std::string quote(std::string_view text);

}  // namespace reel::io
