#include <cmath>

#include <reel/default_device.hpp>
#include <reel/ops/attention.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/random.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Neural network ops");

/// `x` is q, k, v and perhaps a mask.
Array attend(Arrays x, const Shape& batch, const AttentionOptions& options, bool mask_is_bools) {
  const std::int64_t keys = x[1].shape(-2);
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(x[0].shape(-1))));
  const auto key_head = [&](const Index& i) {
    Index head = i.slice(0, batch.size());
    if (options.grouped_heads) head.back() /= x[0].shape(-3) / x[1].shape(-3);
    return head;
  };
  const Array powers = tabulate(batch.concat({x[0].shape(-2), keys}), [&](const Index& i) {
    const std::int64_t query = i[batch.size()];
    const double bias = x.size() < 4 ? 0 : mask_is_bools ? std::log(x[3][i]) : x[3][i];
    if (options.causal && i.back() > query + options.causal_offset) return 0.0;
    return std::exp(bias + scale * sum_over({x[0].shape(-1)}, [&](const Index& d) {
                             return x[0][i.slice(0, batch.size() + 1).concat(d)] *
                                    x[1][key_head(i).concat({i.back(), d[0]})];
                           }));
  });
  // Dropout keeps what it would keep of a tensor of the weights' shape.
  Generator generator(7);
  const Array units(powers.shape(),
                    values_of(random_uniform(powers.shape(), 0, 1, {DType::float32, cpu(), &generator})));
  return tabulate(batch.concat({x[0].shape(-2), x[2].shape(-1)}), [&](const Index& i) {
    const Index row = i.slice(0, i.size() - 1);
    const double total = sum_over({keys}, [&](const Index& j) { return powers[row.concat(j)]; });
    const double mixed = sum_over({keys}, [&](const Index& j) {
      return units[row.concat(j)] < options.dropout
                 ? 0
                 : powers[row.concat(j)] * x[2][key_head(i).concat({j[0], i.back()})];
    });
    return total > 0 ? mixed / total / (1 - options.dropout) : 0;
  });
}

REEL_RECORD(attention, .torch = "F.scaled_dot_product_attention") {
  const auto check = [&](const Shape& q, const Shape& k, const Shape& v, const AttentionOptions& options,
                         int orders = 3, const std::optional<Input>& mask = {}) {
    std::vector inputs{real(q), real(k), real(v)};
    if (mask) inputs.push_back(*mask);
    const auto op = [=](Tensors x) {
      Generator generator(7);
      AttentionOptions all = options;
      all.generator = &generator;
      if (mask) all.mask = x[3];
      return attention(x[0], x[1], x[2], all);
    };
    record.check(inputs, op,
                 [=](Arrays x) {
                   return attend(x, q.slice(0, q.size() - 2), options, mask && mask->dtype == DType::boolean);
                 },
                 {.orders = orders});
  };
  check({3, 4}, {5, 4}, {5, 2}, {});
  check({2, 3, 6, 4}, {3, 4, 4}, {2, 1, 4, 5}, {.causal = true, .scale = 0.3});
  check({2, 70, 3}, {2, 75, 3}, {2, 75, 2}, {.causal = true}, 1);
  check({2, 0, 3}, {2, 4, 3}, {2, 4, 2}, {}, 1);
  check({2, 3, 4}, {2, 5, 4}, {2, 5, 2}, {.dropout = 0.25}, 3, real({3, 5}));
  check({3, 2}, {2, 2}, {2, 2}, {.causal = true}, 2, given({3, 2}, {0, 1, 0, 0, 1, 1}, DType::boolean));
  check({2, 2}, {3, 2}, {3, 2}, {}, 2, given({2, 3}, {-inf, -inf, -inf, 1, -inf, 0}));
  check({2, 4, 3, 2}, {2, 2, 5, 2}, {2, 2, 5, 3}, {.causal = true, .causal_offset = 2, .grouped_heads = true},
        2, bools({4, 1, 5}));
  check({2, 53, 3}, {2, 99, 3}, {2, 99, 2}, {.causal = true, .dropout = 0.5, .causal_offset = 37}, 1,
        bools({2, 1, 99}));
  check({11, 50}, {7, 50}, {7, 51}, {.causal = true, .causal_offset = 100}, 1, constant({11, 1}));
  const auto with = [](const AttentionOptions& options, const Shape& mask = {},
                       DType dtype = DType::boolean) {
    return [=] {
      AttentionOptions all = options;
      all.mask = ones(mask, {dtype});
      return attention(ones({3, 2, 4}), ones({options.grouped_heads ? 2 : 3, 5, 4}),
                       ones({options.grouped_heads ? 2 : 3, 5, 4}), all);
    };
  };
  record.refuses("the mask has shape [5, 2], which does not broadcast to [3, 2, 5]", with({}, {5, 2}));
  record.refuses("the mask is int32", with({}, {5}, DType::int32));
  record.refuses("dropout is 2", with({.dropout = 2}));
  record.refuses("causal_offset is 1; expected 0 without `causal`", with({.causal_offset = 1}));
  record.refuses("for grouped heads", with({.grouped_heads = true}));
  record.refuses("attention: q, k and v have shapes [3, 4], [5, 2] and [5, 2]",
                 [] { return attention(ones({3, 4}), ones({5, 2}), ones({5, 2})); });
  record.refuses("at least one key", [] { return attention(ones({3, 4}), ones({0, 4}), ones({0, 2})); });
}

}  // namespace
}  // namespace reel::test
