#include "array.hpp"

#include <stdexcept>
#include <utility>

namespace reel::test {

Array::Array(const Shape& shape, double value)
    : shape_(shape), values_(static_cast<std::size_t>(shape.product()), value) {}

Array::Array(const Shape& shape, std::vector<double> values) : shape_(shape), values_(std::move(values)) {
  if (std::cmp_not_equal(values_.size(), shape.product()))
    throw std::logic_error("the values do not fill " + to_string(shape));
}

std::size_t Array::position(const Index& index) const {
  const int extra = index.size() - rank();
  std::int64_t position = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    const std::int64_t i = extra < 0 ? -1 : shape_[axis] == 1 ? 0 : index[axis + extra];
    if (i < 0 || i >= shape_[axis])
      throw std::out_of_range(to_string(index) + " is outside " + to_string(shape_));
    position = position * shape_[axis] + i;
  }
  return static_cast<std::size_t>(position);
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& f) {
  Index index = Index::filled(shape.size(), 0);
  for (std::int64_t left = shape.product(); left > 0; --left) {
    f(index);
    for (int axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  }
}

Array tabulate(const Shape& shape, const std::function<double(const Index&)>& f) {
  std::vector<double> values;
  for_each_index(shape, [&](const Index& index) { values.push_back(f(index)); });
  return {shape, std::move(values)};
}

double sum_over(const Shape& shape, const std::function<double(const Index&)>& f) {
  double sum = 0;
  for_each_index(shape, [&](const Index& index) { sum += f(index); });
  return sum;
}

}  // namespace reel::test
