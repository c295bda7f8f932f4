#include <reel/ops/index.hpp>

#include <algorithm>
#include <span>

#include <reel/kernels/view.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "subscripts.hpp"

namespace reel {
namespace {

using detail::fail;
using std::int64_t;
using Kind = Subscript::Kind;

/// Narrows one axis of `box`, which is still whole.
void narrow(std::string_view op, kernels::Slice& box, int axis, const Range& range) {
  if (range.step == 0) fail(op, "the step along axis ", axis, " must not be 0");
  const int64_t length = box.size[axis];
  const bool forward = range.step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = low + length;
  const auto place = [&](std::optional<int64_t> end, int64_t open) {
    return end ? std::clamp(*end < 0 ? *end + length : *end, low, high) : open;
  };
  const int64_t start = place(range.start, forward ? low : high);
  const int64_t stop = place(range.stop, forward ? high : low);
  const bool empty = forward ? stop <= start : stop >= start;
  box.begin[axis] = start;
  box.size[axis] = empty ? 0 : 1 + (stop - start + (forward ? -1 : 1)) / range.step;
  box.step[axis] = range.step;
}

Tensor index_by(const Tensor& x, std::span<const Subscript> subscripts) {
  const auto [region, shape] = detail::resolve_subscripts("index", x, subscripts);
  const Tensor y = run_view(region, x);
  return shape == y.shape() ? y : reshape(y, shape);
}

}  // namespace

detail::Selection detail::resolve_subscripts(std::string_view op, const Tensor& x,
                                             std::span<const Subscript> subscripts) {
  const auto number_of = [&](Kind kind) { return std::ranges::count(subscripts, kind, &Subscript::kind); };
  const int64_t named = number_of(Kind::integer) + number_of(Kind::range);
  if (named > x.rank()) fail(op, named, " subscripts are too many for shape ", x.shape());
  if (number_of(Kind::ellipsis) > 1)
    fail(op, "there are ", number_of(Kind::ellipsis), " ellipses; expected at most one");
  if (x.rank() - number_of(Kind::integer) + number_of(Kind::new_axis) > max_rank)
    fail(op, "the new axes give shape ", x.shape(), " more than ", max_rank, " axes");

  kernels::Slice box = detail::corner(x.shape());
  Shape shape;
  int axis = 0;
  for (const Subscript& subscript : subscripts) {
    if (subscript.kind() == Kind::new_axis) {
      shape.push_back(1);
    } else if (subscript.kind() == Kind::ellipsis) {
      for (int64_t i = named; i < x.rank(); ++i) shape.push_back(box.size[axis++]);
    } else if (subscript.kind() == Kind::range) {
      narrow(op, box, axis, subscript.range());
      shape.push_back(box.size[axis++]);
    } else {
      const int64_t position = subscript.position();
      if (position < -box.size[axis] || position >= box.size[axis])
        fail(op, "index ", position, " is out of range for axis ", axis, " of shape ", x.shape());
      box.begin[axis] = position < 0 ? position + box.size[axis] : position;
      box.size[axis++] = 1;
    }
  }
  return {box, shape.concat(box.size.slice(axis, x.rank()))};
}

Tensor index(const Tensor& x, const std::vector<Subscript>& subscripts) { return index_by(x, subscripts); }

Tensor index(const Tensor& x, std::initializer_list<Subscript> subscripts) { return index_by(x, subscripts); }

}  // namespace reel
