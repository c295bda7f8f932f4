#include "expect.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <reel/detail/message.hpp>

namespace reel::test {

std::vector<double> values_of(const Tensor& tensor) {
  if (!dtypes::complexes.contains(tensor.dtype())) return tensor.to_vector<double>();
  std::vector<double> values;
  for (const std::complex<double> z : tensor.to_vector<std::complex<double>>())
    values.insert(values.end(), {z.real(), z.imag()});
  return values;
}

std::string difference(const Tensor& got, const Shape& shape, const std::vector<double>& values,
                       Tolerance tolerance) {
  if (!got.defined()) return "the tensor is undefined";
  if (got.shape() != shape) return detail::join({"the shape is ", got.shape(), ", not ", shape});
  const std::vector<double> ours = values_of(got);
  if (ours.size() != values.size())
    return detail::join({"there are ", ours.size(), " values, not ", values.size()});
  double largest = 0;
  for (const double value : values)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == values[i] || (std::isnan(ours[i]) && std::isnan(values[i]))) continue;
    const double allowed = tolerance.absolute + tolerance.relative * (std::abs(values[i]) + largest / 10);
    if (std::isfinite(values[i]) && std::abs(ours[i] - values[i]) <= allowed) continue;
    std::ostringstream text;
    text.precision(12);
    text << "element " << i << " of " << shape << " is " << ours[i] << ", not " << values[i];
    return text.str();
  }
  return "";
}

std::string difference(const Tensor& got, const Tensor& expected, Tolerance tolerance) {
  return difference(got, expected.shape(), values_of(expected), tolerance);
}

}  // namespace reel::test
