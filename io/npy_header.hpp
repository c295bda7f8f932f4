#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reading.hpp"
#include "stored_type.hpp"

// The header of an .npy file is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
namespace reel::io {

struct NpyHeader {
  StoredType type{};
  Shape shape{};
  bool big_endian = false;
  bool fortran_order = false;
};

/// Faults are reported as those of `what`.
NpyHeader parse_npy_header(const std::filesystem::path& path, std::string_view what, std::string_view text);

/// The literal for a row-major array of any dtype but bfloat16.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace reel::io
