#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace example {

/// A line through the points `x[i], y[i]`.
struct Curve {
  std::string name;
  std::vector<double> x{};
  std::vector<double> y{};

  /// Appends a point.
  void add(double new_x, double new_y) {
    x.push_back(new_x);
    y.push_back(new_y);
  }
};

/// Draws up to three curves into an SVG file, unless `path` is empty. Points that are not finite are left
/// out.
void plot(const std::filesystem::path& path, const std::string& x_label, const std::string& y_label,
          const std::vector<Curve>& curves);

}  // namespace example
