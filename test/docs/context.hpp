#pragma once

// What the manual's samples take for granted, unless they are whole programs, and what its hidden checks use.

#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <source_location>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <reel/io.hpp>
#include <reel/reel.hpp>

namespace io = reel::io;
namespace nn = reel::nn;
using reel::Tensor;

/// Fails the page unless what it says holds.
inline void expect(bool holds, const std::source_location& place = std::source_location::current()) {
  if (!holds) throw std::logic_error(place.file_name() + (':' + std::to_string(place.line())) + ": not so");
}

/// Whether the two have one shape and nearly the same values.
inline bool near(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && max(abs(a - b)).item<double>() < 1e-5;
}

/// Points of four coordinates, each labelled with the place of its greatest.
inline nn::Dataset some_dataset() {
  const Tensor x = reel::random_normal({300, 4});
  return nn::Dataset(x, argmax(x, 1));
}

/// A model for `some_dataset`.
inline nn::Sequential some_model() {
  return nn::Sequential(nn::Linear(4, 16), nn::Relu(), nn::Linear(16, 4));
}

/// Writes a colour image, and the folders above it.
inline void make_image(const std::filesystem::path& path) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  io::save_image(path, reel::random_uniform({12, 16, 3}, 0, 1));
}
