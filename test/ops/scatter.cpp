#include <algorithm>
#include <array>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Gathering, scattering and selecting");

constexpr std::array scatter_reductions{ScatterReduction::replace, ScatterReduction::add,
                                        ScatterReduction::multiply, ScatterReduction::maximum,
                                        ScatterReduction::minimum};

void update_element(double& element, double update, ScatterReduction reduction) {
  const std::array results{update, element + update, element * update, std::max(element, update),
                           std::min(element, update)};
  element = results.at(static_cast<std::size_t>(reduction));
}

REEL_RECORD(tensor_scatter_reduce, .torch = "index_reduce, index_put") {
  for (const ScatterReduction reduction : scatter_reductions) {
    const auto check = [&](const Input& target, std::int64_t count, const Input& updates) {
      record.check(
          {target, integers({count, 2}, 0, 1, DType::int64), updates},
          [=](Tensors x) { return tensor_scatter_reduce(x[0], x[1], x[2], reduction); },
          [=](Arrays x) {
            Array y = x[0];
            for_each_index({count, 3}, [&](const Index& i) {
              update_element(y[{x[1].integer({i[0], 0}), x[1].integer({i[0], 1}), i[1]}], x[2][i], reduction);
            });
            return y;
          });
    };
    check(real({3, 2, 3}), 11, real({11, 3}));
    check(integers({2, 2, 3}, -3, 3), 6, integers({6, 1}, -3, 3));
    check(real({2, 2, 3}), 0, constant({0, 3}));
    record.refuses("tensor_scatter_reduce: ",
                   [=] { return tensor_scatter_reduce(ones({2}), tensor({{2}}), ones({1}), reduction); });
    record.refuses("do not broadcast",
                   [=] { return tensor_scatter_reduce(ones({2}), tensor({{0}}), ones({3}), reduction); });
  }
}

REEL_RECORD(put_along_axis, .torch = "scatter, scatter_reduce") {
  for (const ScatterReduction reduction : scatter_reductions) {
    for (const Shape& indices : {Shape{2, 5, 3}, Shape{1, 2, 1}}) {
      const Shape picked{2, indices[1], 3};
      record.check(
          {real({2, 4, 3}), integers(indices, 0, 3), real(picked)},
          [=](Tensors x) { return put_along_axis(x[0], x[1], x[2], 1, reduction); },
          [=](Arrays x) {
            Array y = x[0];
            for_each_index(picked, [&](const Index& i) {
              update_element(y[{i[0], x[1].integer(i), i[2]}], x[2][i], reduction);
            });
            return y;
          });
    }
  }
  record.refuses("put_along_axis: ",
                 [] { return put_along_axis(ones({2, 2}), tensor({{2}, {0}}), ones({2, 1})); });
  record.refuses("indices have shape [1]",
                 [] { return put_along_axis(ones({2, 2}), tensor({0}), ones({1})); });
}

}  // namespace
}  // namespace reel::test
