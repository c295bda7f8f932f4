#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include <reel/io/file.hpp>
#include <reel/named_tensors.hpp>

namespace reel::io {

/// The array in an .npy file of any version, byte order and memory order. int8, int16 and uint16 become
/// int32; uint32 and uint64 become int64; complex128 becomes float64 with a last axis of 2, unless the
/// options ask for it. Objects, which are pickles, and text, dates and records are refused.
REEL_API Tensor load_npy(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same, from a file's bytes.
REEL_API Tensor load_npy(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// Writes a tensor of any device and layout as an .npy file, atomically. bfloat16, which NumPy lacks, is
/// written as float32.
REEL_API void save_npy(const std::filesystem::path& path, const Tensor& tensor);

/// The arrays in an .npz file, compressed or not, each as `load_npy` would give it.
REEL_API NamedTensors load_npz(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same, from a file's bytes.
REEL_API NamedTensors load_npz(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// How an .npz file is written.
struct NpzOptions {
  /// Whether the arrays are deflated, as by `numpy.savez_compressed`.
  bool compress = false;
};

/// Writes tensors as an .npz file, atomically, each as `save_npy` would.
REEL_API void save_npz(const std::filesystem::path& path, const NamedTensors& tensors,
                       const NpzOptions& options = {});

}  // namespace reel::io
