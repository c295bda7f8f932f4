// What records cannot say about the ops that move and convert elements: sharing, exact bits, and known
// gradients.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <reel/grad.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace reel::test {
namespace {

using std::int64_t;

constexpr std::array every_dtype{DType::boolean, DType::uint8,   DType::int32,
                                 DType::int64,   DType::float16, DType::bfloat16,
                                 DType::float32, DType::float64, DType::complex64};

TEST_CASE("cast converts between every pair of dtypes", "[cast]") {
  const std::vector<double> numbers{0, 1, 2, 7, 100, 255};
  const std::vector<double> truths{0, 1, 1, 1, 1, 1};
  for (const DType from : every_dtype) {
    for (const DType to : every_dtype) {
      INFO(from << " to " << to);
      const Tensor y = cast(tensor(numbers, {from}), to);
      CHECK(y.dtype() == to);
      CHECK(y.to_vector<double>() == (from == DType::boolean || to == DType::boolean ? truths : numbers));
    }
  }
  const Tensor imaginary = tensor(std::complex<float>(0, 2));
  CHECK(cast(imaginary, DType::float32).item<float>() == 0);
  CHECK(cast(imaginary, DType::boolean).item<bool>());
}

/// Goes through every finite half from 0 up, and the floats at and around the midpoint to the next.
template <class Half>
void check_rounding(std::uint16_t infinity, double beyond_largest) {
  std::vector<float> inputs;
  std::vector<std::uint16_t> expected;
  for (std::uint16_t bits = 0; bits < infinity; ++bits) {
    const auto next = static_cast<std::uint16_t>(bits + 1);
    const auto low = static_cast<float>(Half{bits});
    const auto middle =
        static_cast<float>((low + (next == infinity ? beyond_largest : static_cast<float>(Half{next}))) / 2);
    inputs.insert(inputs.end(),
                  {low, std::nextafter(middle, 0.F), middle, -std::nextafter(middle, INFINITY)});
    expected.insert(expected.end(),
                    {bits, bits, bits % 2 == 0 ? bits : next, static_cast<std::uint16_t>(next | 0x8000U)});
  }
  const std::vector<Half> got = cast(tensor(inputs), dtype_of<Half>).template to_vector<Half>();
  CHECK(std::ranges::equal(got, expected, {}, &Half::bits));
  CHECK(std::isnan(cast(tensor(NAN), dtype_of<Half>).template item<float>()));
}

TEST_CASE("half floats round to the nearest, and ties to even", "[cast]") {
  CHECK(tensor({Float16{0x0001}, Float16{0x3c01}, Float16{0x7bff}, Float16{0xfc00}}).to_vector<double>() ==
        std::vector<double>{0x1p-24, 1 + 0x1p-10, 65504, -INFINITY});
  CHECK(tensor(BFloat16{0x3f81}).item<double>() == 1 + 0x1p-7);
  check_rounding<Float16>(0x7c00, 0x1p16);
  check_rounding<BFloat16>(0x7f80, 0x1p128);
}

TEST_CASE("borrow shares the caller's memory, and no op writes to it", "[view]") {
  const std::vector<float> values(2000, 1);
  Tensor x = borrow(values, {2, 1000});
  CHECK(x.data<float>() == values.data());
  const Tensor y = std::move(x) + 1;
  CHECK(sum(y).item<float>() == 4000);
  CHECK(std::ranges::count(values, 1) == 2000);
  CHECK_REFUSED(InvalidArgument, "borrow: 2000 values do not fill shape [3]", borrow(values, {3}));
}

TEST_CASE("views copy nothing", "[view]") {
  const Tensor x = zeros({4, 6});
  const auto offset = [&](const Tensor& view) { return view.data<float>() - x.data<float>(); };
  CHECK(offset(index(x, {-1, new_axis, Range{.step = -2}})) == 23);
  CHECK(offset(flip(x, 0)) == 18);
  CHECK(offset(split(x, {1, -1}, 1)[1]) == 1);
  CHECK(offset(unstack(x)[2]) == 12);
  CHECK(offset(diag(x, 2)) == 2);
  CHECK(offset(reshape(transpose(x), {2, 3, 2, 1, 2})) == 0);
  CHECK(offset(reshape(index(x, {Range{}, Range{1, {}, 2}}), {12})) == 1);
}

TEST_CASE("reshape keeps the order of the elements of any view", "[view]") {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto pick = [&](int64_t count) { return static_cast<int>(random() % static_cast<unsigned>(count)); };
  for (int trial = 0; trial < 500; ++trial) {
    Tensor x = broadcast_to(reshape(arange(96), {4, 1, 6, 4}), {4, 1 + pick(2), 6, 4});
    std::vector<Subscript> steps;
    steps.reserve(4);
    for (int axis = 0; axis < 4; ++axis)
      steps.emplace_back(Range{.step = std::array{1, 1, 1, -1, 2, 9}.at(static_cast<std::size_t>(pick(6)))});
    const int axis = pick(4);
    x = swapaxes(index(x, steps), axis, pick(4));

    Shape shape = Shape::filled(1 + pick(6), 1);
    for (int64_t left = x.size(); left > 1;) {
      const int factor = left % 2 == 0 ? 2 : 3;
      shape[pick(shape.size())] *= factor;
      left /= factor;
    }
    INFO(x.shape() << " with strides " << x.strides() << " to " << shape);
    REQUIRE(reshape(x, shape).to_vector<int>() == x.to_vector<int>());
  }
}

TEST_CASE("a mirrored element collects the gradients of its images", "[pad]") {
  const auto f = [](const Tensor& x) { return sum(pad(x, {{2, 1}}, {PadMode::reflect})); };
  CHECK(grad(f)(tensor({5.F, 6.F, 7.F})).to_vector<float>() == std::vector<float>{1, 3, 2});
}

TEST_CASE("no gradient passes stop_gradient", "[view]") {
  const auto f = [](const Tensor& x) { return sum(x * stop_gradient(x)); };
  CHECK(grad(f)(tensor({2.F, 3.F})).to_vector<float>() == std::vector<float>{2, 3});
}

void check_gather_gradients(const Device& device) {
  const DeviceScope scope(device);
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::complex64}) {
    const Tensor x = zeros({3}, {dtype});
    GradientTape tape;
    tape.watch(x);
    const Tensor dx = tape.gradient(gather(x, tensor({2, 0, 2})), x, {tensor({1, 2, 4}, {dtype})});
    CHECK(dx.to_vector<float>() == std::vector<float>{2, 0, 5});
  }
}

TEST_CASE("gather passes gradients of every dtype that has them", "[gather]") {
  check_gather_gradients(cpu());
}

TEST_CASE("gather passes those gradients on Vulkan too", "[gather][vulkan]") {
  for (const Device& device : vulkan_test_devices()) check_gather_gradients(device);
}

}  // namespace
}  // namespace reel::test
