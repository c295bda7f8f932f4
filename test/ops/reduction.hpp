#pragma once

#include <functional>
#include <vector>

#include "support/record.hpp"

// What the records of reductions share.
namespace reel::test {

/// The elements that go into one result, in row-major order.
using Group = const std::vector<double>&;

/// An op over some axes, and the same for one group of elements.
struct ReductionCase {
  std::function<Tensor(const Tensor&, const Axes&, bool keep_dims)> op;
  std::function<double(Group)> reference;
  CaseOptions options{};
};

inline Array reduced(const Array& x, const Dims& axes, bool keep_dims,
                     const std::function<double(Group)>& f) {
  Shape kept = x.shape();
  Shape group = Dims::filled(x.rank(), 1);
  unsigned mask = 0;
  for (const std::int64_t named : axes) {
    const auto axis = static_cast<int>(named < 0 ? named + x.rank() : named);
    std::swap(kept[axis], group[axis]);
    mask |= 1U << static_cast<unsigned>(axis);
  }
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (keep_dims || (mask & 1U << static_cast<unsigned>(axis)) == 0) shape.push_back(kept[axis]);
  }
  // A group lies at the same distances from its first element, wherever that is.
  const Strides strides = dense_strides(x.shape());
  const auto offsets = [&](const Shape& box) {
    return tabulate(box, [&](const Index& i) {
      std::int64_t offset = 0;
      for (int axis = 0; axis < i.size(); ++axis) offset += i[axis] * strides[axis];
      return static_cast<double>(offset);
    });
  };
  const Array members = offsets(group);
  Array results = offsets(kept);
  for (double& result : results.values()) {
    std::vector<double> values = members.values();
    for (double& value : values) value = x.values()[static_cast<std::size_t>(result + value)];
    result = f(values);
  }
  return {shape, results.values()};
}

inline void check_reduction(Record& record, const ReductionCase& reduction, const Input& input,
                            const Dims& axes, bool keep_dims = false) {
  record.check(
      {input}, [=](Tensors x) { return reduction.op(x[0], axes, keep_dims); },
      [=](Arrays x) { return reduced(x[0], axes, keep_dims, reduction.reference); }, reduction.options);
}

/// Small shapes of each rank and choices of axes, and one large shape, filled like `sample`.
inline void check_reductions(Record& record, ReductionCase reduction, Input sample = {}) {
  const auto check = [&](const Shape& shape, const Dims& axes, bool keep_dims) {
    sample.shape = shape;
    check_reduction(record, reduction, sample, axes, keep_dims);
  };
  check({2, 3}, {1}, false);
  check({2, 3, 4}, {-1, 0}, true);
  check({3, 2}, {}, false);
  check({}, {}, false);
  check({0, 3}, {1}, false);
  for (const int rank : {1, 3, 5, 8}) {
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (record.pick(0, 1) == 1 || axis == rank / 2) axes.push_back(axis);
    }
    check(record.pick_shape(rank, rank < 5 ? 2 : 1, rank < 8 ? 4 : 2), axes, rank == 5);
  }
  reduction.options.orders = 1;
  check({130, 260}, {0}, false);
}

}  // namespace reel::test
