#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <reel/io/file.hpp>
#include <reel/nn/data.hpp>

namespace reel::io {

/// How a folder of images is read.
struct ImageFolderOptions {
  /// The height and width that each image is stretched to. If empty, all must have those of the first.
  Dims size{};
  /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA.
  int channels = 3;
  /// The classes in the order of their numbers. By default the names of the sub-folders, sorted. Give a test
  /// set those of the training set, in case it lacks one.
  std::vector<std::string> classes{};
  /// How much the file may ask for.
  Limits limits{};
};

/// The images of a folder, and their classes.
struct ImageFolder {
  /// `x` is float32 `[count, height, width, channels]` from 0 to 1, upright, and `y` is int32 `[count]`. An
  /// image is read each time that it is fetched.
  nn::Dataset dataset;
  /// The name of each class number.
  std::vector<std::string> classes{};
  /// Each sample's file.
  std::vector<std::filesystem::path> files{};
  /// Each sample's class number.
  std::vector<std::int32_t> labels{};
  /// The other files that are there, except hidden ones.
  std::vector<std::filesystem::path> skipped{};
};

/// Lists a folder that has a sub-folder for each class, with PNG and JPEG files at any depth below that.
REEL_API ImageFolder load_image_folder(const std::filesystem::path& folder,
                                       const ImageFolderOptions& options = {});

}  // namespace reel::io
