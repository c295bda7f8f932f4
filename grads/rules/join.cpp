#include <reel/backend.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/grad_config.hpp>
#include <reel/kernels/join.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

Tensor concat_gradient(const Backward<kernels::Concat>& g) {
  const int axis = g.kernel().axis;
  detail::Pool& pool = storage::backend(g.dy()).pool();
  const detail::ShortList<std::int64_t> sizes(pool, static_cast<std::size_t>(g.input_count()));
  for (int i = 0; i < g.input_count(); ++i) sizes[static_cast<std::size_t>(i)] = g.input_shape(i)[axis];
  const detail::ShortList<Tensor> parts(pool, sizes.size());
  detail::cut({axis}, g.dy(), parts, sizes);
  return detail::give_all(g, parts);
}

Tensor split_gradient(const Backward<kernels::Split>& g) {
  int flowing = 0;
  while (!g.dy(flowing).defined()) ++flowing;
  const Tensor zero = zeros({}, {g.input_dtype(0), g.dy(flowing).device()});
  const detail::ShortList<Tensor> parts(storage::backend(zero).pool(),
                                        static_cast<std::size_t>(g.output_count()));
  for (int i = 0; i < g.output_count(); ++i)
    parts[static_cast<std::size_t>(i)] = g.dy(i).defined() ? g.dy(i) : broadcast_to(zero, g.output_shape(i));
  return detail::uncut(g.kernel(), parts);
}

}  // namespace

void detail::register_join_gradients() {
  register_gradient<kernels::Concat>({{save::nothing, concat_gradient}});
  register_gradient<kernels::Split>({{save::nothing, split_gradient}});
}

}  // namespace reel
