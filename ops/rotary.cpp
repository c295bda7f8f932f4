#include <reel/ops/rotary.hpp>

#include <reel/ops/elementwise.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {

Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        const RotaryOptions& options) {
  constexpr std::string_view op = "rotary_embedding";
  detail::check_min_rank(op, "x", x, 1);
  detail::check_min_rank(op, "cosines", cosines, 1);
  detail::check_shape(op, "sines", sines, cosines.shape());
  const std::int64_t pairs = cosines.shape(-1);
  if (2 * pairs > x.shape(-1) ||
      !broadcasts_to(cosines.shape(), detail::replaced(x.shape(), x.rank() - 1, pairs)))
    detail::fail(op, "angles of shape ", cosines.shape(), " do not fit the pairs of x, of shape ", x.shape());
  const Tensor features = detail::to_real(op, x);
  const Tensor a =
      index(features, {ellipsis, options.interleaved ? Range{0, 2 * pairs, 2} : Range{0, pairs}});
  const Tensor b =
      index(features, {ellipsis, options.interleaved ? Range{1, 2 * pairs, 2} : Range{pairs, 2 * pairs}});
  const Tensor first = multiply_add(b, -sines, a * cosines);
  const Tensor second = multiply_add(a, sines, b * cosines);
  const Tensor turned =
      options.interleaved ? flatten(stack({first, second}, -1), -2) : concat({first, second}, -1);
  return 2 * pairs == x.shape(-1) ? turned
                                  : concat({turned, index(features, {ellipsis, Range{2 * pairs}})}, -1);
}

}  // namespace reel
