#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ostream>

#include <reel/detail/message.hpp>
#include <reel/storage.hpp>
#include <reel/tensor.hpp>

namespace reel {
namespace {

constexpr std::int64_t most_shown = 1000;
constexpr std::int64_t edge = 3;
constexpr std::size_t line_width = 100;

std::string format(double value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 6).ptr};
}

std::string format(std::int64_t value) { return std::to_string(value); }

std::string format(bool value) { return value ? "true" : "false"; }

std::string format(std::complex<double> value) {
  return format(value.real()) + (value.imag() < 0 ? "-" : "+") + format(std::abs(value.imag())) + "i";
}

template <class T>
void format_as(const Tensor& tensor, std::vector<std::string>& cells) {
  for (const T value : tensor.to_vector<T>()) cells.push_back(format(value));
}

/// Lays out the cells of a tensor in nested brackets, reading only those that are shown.
class Printer {
 public:
  explicit Printer(const Tensor& tensor) : shape_(tensor.shape()), shortened_(tensor.size() > most_shown) {
    collect(tensor, 0);
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
    write(0);
  }

  const std::string& text() const { return text_; }

 private:
  bool skips(int axis) const { return shortened_ && shape_[axis] > 2 * edge; }

  /// The cells of `part`, whose axes before `axis` have size 1.
  void collect(const Tensor& part, int axis) {
    bool whole = true;
    for (int later = axis; later < shape_.size(); ++later) whole &= !skips(later);
    if (whole) return read(part);
    for (std::int64_t i = 0; i < shape_[axis]; ++i) {
      if (skips(axis) && i == edge) i = shape_[axis] - edge;
      Layout layout = part.layout();
      layout.shape[axis] = 1;
      layout.offset += i * layout.strides[axis];
      collect(storage::view(part, layout), axis + 1);
    }
  }

  void read(const Tensor& part) {
    if (part.dtype() == DType::boolean) return format_as<bool>(part, cells_);
    if (dtypes::complexes.contains(part.dtype())) return format_as<std::complex<double>>(part, cells_);
    if (dtypes::wide_differentiable.contains(part.dtype())) return format_as<double>(part, cells_);
    format_as<std::int64_t>(part, cells_);
  }

  void separate(int axis) {
    auto newlines = static_cast<std::size_t>(std::min(shape_.size() - 1 - axis, 2));
    if (newlines == 0 && text_.size() - line_start_ + width_ + 3 > line_width) newlines = 1;
    text_ += ',';
    text_.append(newlines, '\n');
    if (newlines > 0) line_start_ = text_.size();
    text_.append(newlines > 0 ? static_cast<std::size_t>(axis) + 1 : 1, ' ');
  }

  void write(int axis) {
    if (axis == shape_.size()) {
      const std::string& cell = cells_[next_cell_++];
      text_.append(width_ - cell.size(), ' ');
      text_ += cell;
      return;
    }
    text_ += '[';
    for (std::int64_t i = 0; i < (skips(axis) ? 2 * edge : shape_[axis]); ++i) {
      if (i > 0) separate(axis);
      if (skips(axis) && i == edge) {
        text_ += "...";
        separate(axis);
      }
      write(axis + 1);
    }
    text_ += ']';
  }

  Shape shape_;
  bool shortened_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t next_cell_ = 0;
  std::size_t line_start_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  return detail::join({tensor.size() == 0 ? std::string("[]") : Printer(tensor).text(), " (", tensor.dtype(),
                       " ", tensor.shape(), " on ", tensor.device().name(), ")"});
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << to_string(tensor); }

}  // namespace reel
