#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <reel/tensor.hpp>

// Comparisons that describe what is wrong, or give an empty string.
namespace reel::test {

/// An element may be off by `absolute + relative * |expected|`, and by a tenth of `relative` times the
/// largest expected element, which is what cancellation costs.
struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-6;
};

inline constexpr Tolerance exact{0, 0};

/// How `got` differs from the row-major `values` in `shape`. NaN equals NaN. A complex element is two values.
std::string difference(const Tensor& got, const Shape& shape, const std::vector<double>& values,
                       Tolerance tolerance = {});
/// How `got` differs from `expected` in shape or values.
std::string difference(const Tensor& got, const Tensor& expected, Tolerance tolerance = {});

/// The row-major values. A complex element is two.
std::vector<double> values_of(const Tensor& tensor);

/// What is wrong unless `f` throws an `E` whose message contains `fragment`.
template <class E, class F>
std::string refusal_problem(std::string_view fragment, const F& f) {
  try {
    f();
  } catch (const E& error) {
    const std::string message = error.what();
    return message.find(fragment) != std::string::npos
               ? ""
               : "the message lacks '" + std::string(fragment) + "': " + message;
  } catch (const std::exception& error) {
    return std::string("the exception is of another type: ") + error.what();
  }
  return "nothing was thrown; expected '" + std::string(fragment) + "'";
}

}  // namespace reel::test
