// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#pragma once

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <reel/reel.hpp>

/// Reports a condition that does not hold, and goes on.
#define EXPECT(...) compat::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
/// The same for an expression that must throw `Exception`.
#define EXPECT_THROWS(Exception, ...) EXPECT(compat::throws<Exception>([&] { (void)(__VA_ARGS__); }))

namespace compat {

namespace fs = std::filesystem;
namespace nn = reel::nn;
using reel::DType;
using reel::Shape;
using reel::Tensor;
using reel::tensor;

inline int failures = 0;

inline void expect(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  ++failures;
  std::cerr << file << ':' << line << ": expected " << text << '\n';
}

template <class Exception, class F>
bool throws(const F& f) {
  try {
    f();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

/// Whether `x` has these elements, row-major and to four digits.
inline bool has(const Tensor& x, const std::vector<double>& expected) {
  const std::vector<double> got = x.to_vector<double>();
  bool near = got.size() == expected.size();
  for (std::size_t i = 0; near && i < got.size(); ++i)
    near = std::abs(got[i] - expected[i]) <= 1e-4 * (1 + std::abs(expected[i]));
  if (!near) std::cerr << "got " << x << '\n';
  return near;
}

inline bool same(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && has(a, b.to_vector<double>());
}

inline bool shaped(const Tensor& x, const Shape& shape) { return x.shape() == shape; }

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

/// 0, 1, 2, ... as float32.
inline Tensor counting(const Shape& shape) {
  return reshape(reel::arange(shape.product(), {.dtype = DType::float32}), shape);
}

}  // namespace compat
