#include <reel/shape.hpp>

#include <algorithm>
#include <ostream>

#include <reel/detail/message.hpp>

namespace reel {

using detail::fail;

void detail::refuse_rank() { fail("shape", "a tensor can have at most ", max_rank, " axes"); }

std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (int i = 0; i < dims.size(); ++i) text += (i == 0 ? "" : ", ") + std::to_string(dims[i]);
  return text + "]";
}

std::ostream& operator<<(std::ostream& out, const Dims& dims) { return out << to_string(dims); }

Shape broadcast_shapes(const Shape& a, const Shape& b, std::string_view op) {
  const bool a_is_longer = a.size() >= b.size();
  const Shape& shorter = a_is_longer ? b : a;
  Shape result = a_is_longer ? a : b;
  const int lead = result.size() - shorter.size();
  for (int i = 0; i < shorter.size(); ++i) {
    std::int64_t& size = result[lead + i];
    if (size == 1) {
      size = shorter[i];
    } else if (shorter[i] != 1 && shorter[i] != size) {
      fail(op, "shapes ", a, " and ", b, " do not broadcast: along axis ", i - shorter.size(),
           " their sizes differ and neither is 1");
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) noexcept {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

int resolve_axis(std::int64_t axis, const Shape& shape, std::string_view op) {
  const int rank = shape.size();
  if (rank == 0) fail(op, "axis ", axis, " is out of range for a scalar, which has no axes");
  if (axis < -rank || axis >= rank) {
    fail(op, "axis ", axis, " is out of range for shape ", shape, "; expected ", -rank, " to ", rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims Axes::resolve(const Shape& shape, std::string_view op) const {
  Dims resolved;
  if (all_) {
    for (int axis = 0; axis < shape.size(); ++axis) resolved.push_back(axis);
  }
  for (const std::int64_t given : axes_) {
    const int axis = resolve_axis(given, shape, op);
    if (std::ranges::find(resolved, axis) != resolved.end()) {
      fail(op, "axes ", axes_, " name axis ", axis, " of shape ", shape, " twice");
    }
    resolved.push_back(axis);
  }
  return resolved;
}

}  // namespace reel
