// The fused recurrence. Its values and first gradients are compared with PyTorch's in nn/.

#include <reel/check_gradients.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

using kernels::Recurrence;

TEST_CASE("recurrent cells can be differentiated three times", "[recurrent]") {
  for (const Recurrence::Cell cell : {Recurrence::Cell::lstm, Recurrence::Cell::gru}) {
    for (const bool reverse : {false, true}) {
      const Recurrence kernel{cell, reverse};
      const std::int64_t width = 2 * kernel.gates();
      const auto f = [&](const Tensor& x, const Tensor& w, const Tensor& b, const Tensor& h,
                         const Tensor& c) {
        const auto [y, last_h, last_c] = detail::recur(kernel, x, w, b, h, c);
        return reverse ? y : y + last_h * last_c;
      };
      const std::int64_t steps = reverse ? 5 : 2;
      const auto noise = [](const Shape& shape) { return cast(random_normal(shape), DType::float64); };
      const std::array x{noise({steps, 2, width}), noise({width, 2}), noise({width}), noise({2, 2}),
                         noise({2, 2})};
      CHECK_NOTHROW(check_gradients(f, x, {.orders = 3}));
    }
  }
}

}  // namespace
}  // namespace reel::test
