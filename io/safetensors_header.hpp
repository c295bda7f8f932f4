#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include <reel/io/safetensors.hpp>

#include "stored_type.hpp"
#include "system.hpp"

namespace reel::io {

inline constexpr const char* metadata_key = "__metadata__";

/// A tensor as the header describes it.
struct SafetensorsEntry {
  std::string name;
  StoredType type;
  Shape shape;
  /// Within the data.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct SafetensorsHeader {
  /// As they lie in the file, whose data they cover exactly.
  std::deque<SafetensorsEntry> entries;
  Metadata metadata;
  /// Where the data begins in the file.
  std::uint64_t data_start = 0;
};

/// Reads the JSON piece by piece and builds no tree of it, so it takes little more memory than its result.
SafetensorsHeader read_safetensors_header(const InputFile& file, const Limits& limits);

/// What the format calls `dtype`.
std::string_view safetensors_name(DType dtype);

}  // namespace reel::io
