#include "plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <utility>

#include <reel/io/file.hpp>

namespace example {
namespace {

/// Maps the values of one coordinate to the pixels from `from` to `to`.
class Axis {
 public:
  Axis(const std::vector<Curve>& curves, std::vector<double> Curve::* coordinate, double from, double to)
      : from_(from), to_(to) {
    for (const Curve& curve : curves) {
      for (const double value : curve.*coordinate) {
        if (!std::isfinite(value)) continue;
        low_ = std::min(low_, value);
        high_ = std::max(high_, value);
      }
    }
    if (low_ > high_) low_ = high_ = 0;
    if (low_ == high_) high_ += std::abs(high_) + 1;
  }

  double operator()(double value) const {
    return std::round(10 * std::lerp(from_, to_, (value - low_) / (high_ - low_))) / 10;
  }

  /// A few round values.
  std::vector<double> ticks() const {
    const double unit = std::pow(10, std::floor(std::log10((high_ - low_) / 3)));
    const double units = (high_ - low_) / 3 / unit;
    const double step = unit * (units >= 5 ? 5 : units >= 2 ? 2 : 1);
    std::vector<double> ticks;
    for (auto i = std::llround(std::ceil(low_ / step)); static_cast<double>(i) * step <= high_; ++i)
      ticks.push_back(static_cast<double>(i) * step);
    return ticks;
  }

 private:
  double from_;
  double to_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -low_;
};

}  // namespace

void plot(const std::filesystem::path& path, const std::string& x_label, const std::string& y_label,
          const std::vector<Curve>& curves) {
  if (path.empty()) return;
  const Axis x(curves, &Curve::x, 60, 615);
  const Axis y(curves, &Curve::y, 270, 40);
  std::ofstream svg(path);
  const auto text = [&](double left, double base, const char* anchor, const auto& words) {
    svg << "<text x='" << left << "' y='" << base << "' text-anchor='" << anchor << "'>" << words
        << "</text>\n";
  };

  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='320' font-family='sans-serif' "
         "font-size='13'>\n<rect width='640' height='320' fill='white'/>\n";
  for (const double tick : x.ticks()) text(x(tick), 290, "middle", tick);
  for (const double tick : y.ticks()) {
    svg << "<path d='M60 " << y(tick) << "H615' stroke='#ddd'/>\n";
    text(52, y(tick) + 4, "end", tick);
  }
  text(337, 310, "middle", x_label);
  text(10, 20, "start", y_label);

  constexpr std::array strokes{"stroke='#0072b2'", "stroke='#e69f00' stroke-dasharray='7 5'",
                               "stroke='#555' stroke-dasharray='2 4'"};
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const Curve& curve = curves[i];
    const double legend = 630 - 130 * static_cast<double>(curves.size() - i);
    text(legend + 32, 20, "start", curve.name);
    svg << "<path fill='none' stroke-width='2.5' " << strokes.at(i) << " d='M" << legend << " 16h26";
    char command = 'M';
    for (std::size_t j = 0; j < curve.x.size(); ++j) {
      if (std::isfinite(curve.x[j] + curve.y[j]))
        svg << std::exchange(command, 'L') << x(curve.x[j]) << ' ' << y(curve.y[j]);
    }
    svg << "'/>\n";
  }
  if (!(svg << "</svg>\n").flush()) throw reel::io::FileError(path, "cannot write");
}

}  // namespace example
