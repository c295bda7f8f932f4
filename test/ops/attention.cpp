#include <cmath>

#include <reel/ops/attention.hpp>
#include <reel/ops/create.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Neural network ops");

Array attend(Arrays x, const Shape& batch, bool causal, double scale) {
  const std::int64_t keys = x[1].shape(-2);
  const Array powers = tabulate(batch.concat({x[0].shape(-2), keys}), [&](const Index& i) {
    const Index head = i.slice(0, batch.size());
    const std::int64_t query = i[batch.size()];
    if (causal && i.back() > query) return 0.0;
    return std::exp(scale * sum_over({x[0].shape(-1)}, [&](const Index& d) {
                      return x[0][head.concat({query, d[0]})] * x[1][head.concat({i.back(), d[0]})];
                    }));
  });
  return tabulate(batch.concat({x[0].shape(-2), x[2].shape(-1)}), [&](const Index& i) {
    const Index row = i.slice(0, i.size() - 1);
    const double total = sum_over({keys}, [&](const Index& j) { return powers[row.concat(j)]; });
    return sum_over({keys},
                    [&](const Index& j) {
                      return powers[row.concat(j)] * x[2][i.slice(0, batch.size()).concat({j[0], i.back()})];
                    }) /
           total;
  });
}

REEL_RECORD(attention, .torch = "F.scaled_dot_product_attention") {
  const auto check = [&](const Shape& q, const Shape& k, const Shape& v, const AttentionOptions& options,
                         int orders = 3) {
    const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(q.back())));
    record.check(
        {real(q), real(k), real(v)}, [=](Tensors x) { return attention(x[0], x[1], x[2], options); },
        [=](Arrays x) { return attend(x, q.slice(0, q.size() - 2), options.causal, scale); },
        {.orders = orders});
  };
  check({3, 4}, {5, 4}, {5, 2}, {});
  check({2, 3, 6, 4}, {3, 4, 4}, {2, 1, 4, 5}, {.causal = true, .scale = 0.3});
  check({2, 70, 3}, {2, 75, 3}, {2, 75, 2}, {.causal = true}, 1);
  check({2, 0, 3}, {2, 4, 3}, {2, 4, 2}, {}, 1);
  record.refuses("attention: q, k and v have shapes [3, 4], [5, 2] and [5, 2]",
                 [] { return attention(ones({3, 4}), ones({5, 2}), ones({5, 2})); });
  record.refuses("at least one key", [] { return attention(ones({3, 4}), ones({0, 4}), ones({0, 2})); });
}

}  // namespace
}  // namespace reel::test
