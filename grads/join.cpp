#include <reel/grad_config.hpp>
#include <reel/kernels/join.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "configs.hpp"

namespace reel {
namespace {

Tensor concat_gradient(const Backward<kernels::Concat>& g) {
  const int axis = g.kernel().axis;
  std::vector<std::int64_t> sizes;
  sizes.reserve(static_cast<std::size_t>(g.input_count()));
  for (int i = 0; i < g.input_count(); ++i) sizes.push_back(g.input_shape(i)[axis]);
  const std::vector<Tensor> parts = split(g.dy(), sizes, axis);
  for (int i = 0; i < g.input_count(); ++i) g.give(i, parts[static_cast<std::size_t>(i)]);
  return parts[static_cast<std::size_t>(g.index())];
}

Tensor split_gradient(const Backward<kernels::Split>& g) {
  int flowing = 0;
  while (!g.dy(flowing).defined()) ++flowing;
  const Tensor zero = zeros({}, {g.input_dtype(0), g.dy(flowing).device()});
  std::vector<Tensor> parts;
  parts.reserve(static_cast<std::size_t>(g.output_count()));
  for (int i = 0; i < g.output_count(); ++i)
    parts.push_back(g.dy(i).defined() ? g.dy(i) : broadcast_to(zero, g.output_shape(i)));
  return g.kernel().drops_axis ? stack(parts, g.kernel().axis) : concat(parts, g.kernel().axis);
}

}  // namespace

void detail::register_join_gradients() {
  register_gradient<kernels::Concat>({{save::nothing, concat_gradient}});
  register_gradient<kernels::Split>({{save::nothing, split_gradient}});
}

}  // namespace reel
