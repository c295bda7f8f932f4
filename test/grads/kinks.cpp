#include <cmath>

#include <reel/grad.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

// Finite differences say nothing where a function has a corner, so the conventions there are pinned here.
void check_kinks(const Device& device) {
  const DeviceScope scope(device);
  const auto slope = [](const auto& f, std::initializer_list<float> x) {
    return values_of(grad(f)(tensor(x)));
  };
  using Values = std::vector<double>;
  CHECK(slope([](const Tensor& x) { return clip(x, -1, 2); }, {-1.5F, -1.F, 2.F, 2.5F, NAN}) ==
        Values{0, 1, 1, 0, 0});
  CHECK(slope([](const Tensor& x) { return clip(x, 0.1, 0.1); }, {0.1F}) == Values{1});
  CHECK(clip(ones({}), tensor(2.F), tensor(0.F)).item<float>() == 0);
  CHECK(slope([](const Tensor& x) { return abs(x); }, {0.F}) == Values{0});
  CHECK(slope([](const Tensor& x) { return relu(x); }, {0.F}) == Values{0});
  CHECK(slope([](const Tensor& x) { return relu6(x); }, {0.F, 6.F}) == Values{0, 0});
  CHECK(slope([](const Tensor& x) { return leaky_relu(x, 0.5); }, {0.F}) == Values{0.5});
  CHECK(slope([](const Tensor& x) { return maximum(x, 1) + 2 * minimum(1, x); }, {1.F}) == Values{1});
  CHECK(slope([](const Tensor& x) { return max(x); }, {3.F, 1.F, 3.F}) == Values{0.5, 0, 0.5});
  CHECK(slope([](const Tensor& x) { return pow(x, 0); }, {0.F}) == Values{0});
  CHECK(slope([](const Tensor& x) { return divide_no_nan(1, x); }, {0.F}) == Values{0});

  const auto [da, db] = grad([](const Tensor& a, const Tensor& b) { return pow(a, b); })(
      tensor({0.F, 0.F, -2.F}), tensor({2.F, 0.F, 2.F}));
  CHECK_FINE(difference(da, {3}, {0, 0, -4}));
  CHECK_FINE(difference(db, {3}, {0, 0, 0}));
}

TEST_CASE("slopes at kinks", "[kinks]") {
  for (const Device& device : cpu_devices()) check_kinks(device);
}

TEST_CASE("slopes at kinks on Vulkan", "[vulkan][long]") {
  for (const Device& device : vulkan_test_devices()) check_kinks(device);
}

TEST_CASE("the gradient of atan2 holds for tiny and huge arguments", "[grads]") {
  for (const double size : {1e-25, 1e25}) {
    const Tensor slope =
        grad([&](const Tensor& y) { return atan2(y, full({}, 4 * size)); })(full({}, 3 * size));
    CHECK_FINE(difference(slope * size, full({}, 0.16)));
  }
}

}  // namespace
}  // namespace reel::test
