// Attention as the tiled products and softmax of other kernels, over blocks of queries whose scores take a
// bounded amount of memory.

#include <reel/kernels/attention.hpp>

#include <algorithm>
#include <utility>

#include <reel/ops/elementwise.hpp>
#include <reel/ops/matmul.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// Calls `f(first, rows)` for each block, at least once, where `rows(x)` is the block's part of a tensor with
/// a row for each query.
template <class F>
void for_each_block(const Tensor& q, const Tensor& k, const F& f) {
  constexpr std::int64_t most_scores = std::int64_t{1} << 22U;
  const std::int64_t queries = q.shape(-2);
  const std::int64_t block =
      std::max<std::int64_t>(most_scores / k.shape().slice(0, k.rank() - 1).product(), 1);
  for (std::int64_t first = 0; first < queries || first == 0; first += block) {
    f(first, [&](const Tensor& x) {
      Layout layout = x.layout();
      layout.shape[x.rank() - 2] = std::min(block, queries - first);
      layout.offset += first * layout.strides[x.rank() - 2];
      return storage::view(x, layout);
    });
  }
}

void store(const Tensor& from, const Tensor& to) {
  if (to.size() > 0) storage::backend(to).copy(from, to);
}

void attention(const kernels::Attention& kernel, const KernelCall& call) {
  const Inputs& in = call.inputs;
  for_each_block(in[0], in[1], [&](std::int64_t first, const auto& rows) {
    store(matmul(kernel.weights(rows(in[0]), in[1], first), in[2]), rows(call.outputs[0]));
  });
}

void attention_grad(const kernels::AttentionGrad& kernel, const KernelCall& call) {
  const Inputs& in = call.inputs;
  Tensor dk;
  Tensor dv;
  for_each_block(in[0], in[1], [&](std::int64_t first, const auto& rows) {
    std::array<Tensor, 3> parts = kernel.compute(rows(in[0]), in[1], in[2], rows(in[3]), first);
    store(parts[0], rows(call.outputs[0]));
    dk = first == 0 ? std::move(parts[1]) : std::move(dk) + parts[1];
    dv = first == 0 ? std::move(parts[2]) : std::move(dv) + parts[2];
  });
  store(dk, call.outputs[1]);
  store(dv, call.outputs[2]);
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.add<kernels::Attention>(attention, {.dtypes = reals, .strided = true});
  table.add<kernels::AttentionGrad>(attention_grad, {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
