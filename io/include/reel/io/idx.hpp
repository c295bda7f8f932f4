#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include <reel/io/file.hpp>
#include <reel/tensor.hpp>

namespace reel::io {

/// The tensor in an IDX file, the format of MNIST, plain or gzipped. It has the file's dtype, but signed
/// bytes and 16-bit integers become int32.
REEL_API Tensor load_idx(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same, from a file's bytes.
REEL_API Tensor load_idx(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// The two parts of MNIST.
enum class Split : std::uint8_t {
  train,  ///< The files that start with `train`.
  test,   ///< Those that start with `t10k`.
};

/// Images and their classes, on `cpu()`.
struct LabelledImages {
  /// uint8 `[count, height, width, 1]`.
  Tensor images;
  /// int32 `[count]`.
  Tensor labels;
};

/// What `load_mnist` insists on, so that a wrong file is named at once.
struct MnistOptions {
  /// The height and width of the images; empty for any.
  Dims size{28, 28};
  /// Labels must be below this.
  int classes = 10;
  /// How much the file may ask for.
  Limits limits{};
};

/// One part of MNIST or Fashion-MNIST, from a folder that has the files under their usual names, such as
/// `train-images-idx3-ubyte`, with or without `.gz`.
REEL_API LabelledImages load_mnist(const std::filesystem::path& folder, Split split,
                                   const MnistOptions& options = {});

}  // namespace reel::io
