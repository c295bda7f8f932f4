#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <reel/io/file.hpp>

#include "../support/temporary_folder.hpp"

// The parsers, as libFuzzer and the mutation test drive them.
namespace reel::test::fuzz {

struct Target {
  std::string_view name;
  /// Good inputs, from which the bad ones are bred. `folder` is scratch space.
  std::vector<std::string> (*seeds)(const TemporaryFolder& folder);
  /// Reads one input. Whatever that is, it must return or throw a `FileError`.
  void (*read)(std::string_view bytes, const TemporaryFolder& folder);
};

/// Low, so that an input which takes much memory is a finding.
inline constexpr io::Limits limits{.max_header_bytes = 1 << 20,
                                   .max_decompressed_bytes = 1 << 24,
                                   .max_pixels = 1 << 16,
                                   .max_nodes = 10'000};

std::vector<Target> targets();

/// Whether the target takes the input. Any exception but a `FileError` passes through.
bool accepts(const Target& target, std::string_view bytes, const TemporaryFolder& folder);

}  // namespace reel::test::fuzz
