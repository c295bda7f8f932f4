#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/io/file.hpp>

#include "system.hpp"

// What the readers of all formats share.
namespace reel::io {

/// Throws a `FileError` whose cause is the pieces.
template <class... Pieces>
[[noreturn]] void refuse(const std::filesystem::path& path, const Pieces&... pieces) {
  throw FileError(path, detail::join({detail::Piece(pieces)...}));
}

/// Refuses a file that is not `format`, and says what it is instead if its first bytes tell.
[[noreturn]] void refuse_format(const InputFile& file, std::string_view format);
/// The same, for a file that begins with `start`.
[[noreturn]] void refuse_format(const std::filesystem::path& path, std::string_view start,
                                std::string_view format);

/// Whether a file that begins with `start` is what a failed download leaves: a Git LFS pointer or a web page.
bool is_placeholder(std::string_view start);

/// The first `bytes` of the file, or all of it if it is shorter.
std::string read_start(const InputFile& file, std::uint64_t bytes);
inline std::string read_all(const InputFile& file) { return read_start(file, file.size()); }

/// Refuses a header, or a model's description, of more than `max_header_bytes`.
void check_header_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits);
/// Refuses a `depth` of brackets beyond `max_nesting`.
void check_depth(const std::filesystem::path& path, std::int64_t depth, const Limits& limits);
/// Refuses JSON that is nested too deeply, or whose tree would be too large. Call it before parsing.
void check_json_tree(const std::filesystem::path& path, std::string_view json, const Limits& limits);
/// Refuses data that would unpack to more than `max_decompressed_bytes`.
void check_decompressed_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits);

/// No byte of a deflate stream gives more bytes than this.
inline constexpr std::uint64_t best_deflate_ratio = 1032;

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

}  // namespace reel::io
