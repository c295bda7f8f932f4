// Products in bfloat16: on plain models of the instructions, and on the instructions where the processor has
// them.

#include <array>
#include <bit>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include <reel/reel.hpp>

#include "../../ops/cpu/backend.hpp"
#include "../../ops/cpu/simd/rounded.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/record.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

using Words = std::array<std::uint32_t, 16>;

/// What both instructions do to one sum: they add the products of the upper halves and of the lower ones.
std::uint32_t add_pair_products(std::uint32_t sum, std::uint32_t a, std::uint32_t b) {
  const auto upper = [](std::uint32_t pair) { return std::bit_cast<float>(pair & 0xffff0000U); };
  return std::bit_cast<std::uint32_t>(std::bit_cast<float>(sum) + upper(a) * upper(b) +
                                      upper(a << 16U) * upper(b << 16U));
}

struct VectorModel {
  using Register = Words;

  static Register load(const std::uint32_t* from) {
    Register words{};
    std::memcpy(words.data(), from, sizeof(words));
    return words;
  }
  static Register broadcast(std::uint32_t pair) {
    Register words{};
    words.fill(pair);
    return words;
  }
  static Register multiply(Register sums, const Register& a, const Register& b) {
    std::uint32_t* sum = sums.data();
    for (const std::uint32_t *left = a.data(), *right = b.data(), *end = left + a.size(); left != end; ++sum)
      *sum = add_pair_products(*sum, *left++, *right++);
    return sums;
  }
  static void store(float* to, const Register& sums) { std::memcpy(to, sums.data(), sizeof(sums)); }
};

struct TileModel {
  static inline thread_local std::array<std::array<Words, 16>, 8> tiles{};

  template <int Tile>
  static void zero() {
    tiles[Tile] = {};
  }
  template <int Tile>
  static void load(const std::uint32_t* from, std::int64_t stride) {
    for (std::int64_t row = 0; Words & words : tiles[Tile]) words = VectorModel::load(from + row++ * stride);
  }
  template <int Tile>
  static void store(float* to, std::int64_t stride) {
    for (std::int64_t row = 0; const Words& words : tiles[Tile])
      VectorModel::store(to + row++ * stride, words);
  }
  template <int Sums, int A, int B>
  static void multiply() {
    for (std::size_t m = 0; m < 16; ++m) {
      for (std::size_t k = 0; k < 16; ++k)
        tiles[Sums][m] =
            VectorModel::multiply(tiles[Sums][m], VectorModel::broadcast(tiles[A][m][k]), tiles[B][k]);
    }
  }
};

Device with_unit(const Device& device, const cpu_backend::MatrixUnit& unit) {
  static_cast<cpu_backend::CpuBackend&>(device.backend()).set_matrix_unit(unit);
  return device;
}

/// A model for the loops of each instruction set, by turns; and each real unit.
std::vector<Device> rounding_devices() {
  using namespace cpu_backend;
  const std::array<MatrixUnit, 2> models{{{multiply_by_tile_registers<TileModel>, nullptr, nullptr, true},
                                          {multiply_by_vector_registers<VectorModel>}}};
  std::vector<Device> devices;
  for (const std::string& set : cpu_instruction_sets())
    devices.push_back(with_unit(fine_grained_cpu(2, set), models.at(devices.size() % 2)));
  if (devices.size() == 1) devices.push_back(with_unit(fine_grained_cpu(2), models[1]));
  if (const Device real = fine_grained_cpu(3); uses_matrix_units(real, Precision::bfloat16)) {
    devices.push_back(real);
    // A processor with AMX has the other too.
    const Device other = fine_grained_cpu(3);
    devices.push_back(
        with_unit(other, {static_cast<CpuBackend&>(other.backend()).loops<RoundedLoops<float>>().multiply}));
  }
  return devices;
}

Tensor rounded_exactly(const Tensor& x) { return cast(cast(x, DType::bfloat16), DType::float64); }

/// `f` and its gradients at the level of bfloat16, against float64 on rounded operands.
template <class F>
void check_rounded(const F& f, const Shape& a_shape, const Shape& b_shape) {
  INFO(a_shape << " " << b_shape);
  const Tensor a = random_normal(a_shape);
  const Tensor b = random_normal(b_shape);
  const auto [expected, pull_exactly] = vjp(f, rounded_exactly(a), rounded_exactly(b));
  const Tensor dy = random_normal(expected.shape());
  const auto [da, db] = pull_exactly(rounded_exactly(dy));
  const PrecisionScope scope(Precision::bfloat16);
  for (const Device& device : rounding_devices()) {
    INFO(device.description());
    const auto [y, pullback] = vjp(f, a.to(device), b.to(device));
    const std::array<Tensor, 2> gradients = pullback(dy.to(device));
    const Tolerance tolerance{2e-5, 1e-5};
    CHECK_FINE(difference(y, expected, tolerance));
    CHECK_FINE(difference(gradients[0], da, tolerance));
    CHECK_FINE(difference(gradients[1], db, tolerance));
  }
}

TEST_CASE("a matrix unit multiplies the rounded operands, forward and backward", "[precision]") {
  const auto product = [](const MatmulOptions& options) {
    return [=](const Tensor& a, const Tensor& b) { return matmul(a, b, options); };
  };
  check_rounded(product({}), {70, 33}, {33, 45});
  check_rounded(product({.transpose_a = true, .transpose_b = true}), {2, 47, 33}, {2, 35, 47});
  check_rounded(
      [](const Tensor& a, const Tensor& b) {
        return matmul(flip(a, {0, 1}), index(b, {Range{}, Range{.step = 2}}));
      },
      {32, 32}, {32, 64});
  check_rounded([](const Tensor& x, const Tensor& filter) { return conv2d(x, filter); }, {2, 6, 6, 33},
                {2, 2, 33, 34});
}

TEST_CASE("a matrix unit takes several blocks in each direction", "[precision][long]") {
  const auto product = [](const Tensor& a, const Tensor& b) { return matmul(a, b, {.transpose_b = true}); };
  check_rounded(product, {33, 2100}, {34, 2100});
  check_rounded(product, {135, 40}, {270, 40});
}

TEST_CASE("on a matrix unit, the epilogue follows the sums, NaN stays NaN, and threads change no bit",
          "[precision]") {
  const Tensor a = slice_update(random_normal({40, 50}), {3, 4}, std::bit_cast<float>(0x7fffffffU));
  const Tensor b = random_normal({50, 37});
  const Tensor bias = random_normal({37});
  const Tensor expected = relu(matmul(rounded_exactly(a), rounded_exactly(b)) + bias);
  const PrecisionScope scope(Precision::bfloat16);
  for (const Device& device : rounding_devices()) {
    const auto on = [&](const Device& where) {
      return matmul(a.to(where), b.to(where), {.bias = bias.to(where), .activation = Activation::relu()});
    };
    CHECK_FINE(difference(on(device), expected, {2e-5, 1e-5}));
    const Device alone = with_unit(make_cpu_device({.threads = 1}),
                                   static_cast<cpu_backend::CpuBackend&>(device.backend()).matrix_unit());
    CHECK_FINE(difference(on(alone), on(device), exact));
  }
}

/// The inputs are numbers that the level can hold, so the references are those of the rounded operands.
void check_product_records(Precision level, const std::vector<Device>& devices) {
  constexpr std::int64_t most_elements = 40'000;
  const std::set<std::string> products{"attention",
                                       "conv1d",
                                       "conv1d_transpose",
                                       "conv2d",
                                       "conv2d_transpose",
                                       "conv3d",
                                       "conv3d_transpose",
                                       "conv_grad_filter",
                                       "conv_grad_input",
                                       "depthwise_conv1d",
                                       "depthwise_conv2d",
                                       "depthwise_conv3d",
                                       "dot",
                                       "matmul"};
  const PrecisionScope scope(level);
  std::size_t found = 0;
  for (const Record& record : all_records()) {
    if (!products.contains(record.name)) continue;
    ++found;
    for (const Case& tested : record.cases) {
      if (std::ranges::any_of(tested.inputs, [](const Input& x) {
            return x.shape.product() > most_elements || !x.values.empty();
          }))
        continue;
      const Trial trial(tested, level == Precision::float16 ? DType::float16 : DType::bfloat16);
      INFO(record.name << ": " << trial.describe());
      for (const Device& device : devices) CHECK_FINE(trial.values(device));
    }
  }
  CHECK(found == products.size());
}

TEST_CASE("the records of products pass at each level", "[precision][long]") {
  check_product_records(Precision::exact, {cpu()});
  check_product_records(Precision::float16, {cpu()});
  check_product_records(Precision::bfloat16, rounding_devices());
}

TEST_CASE("the records of products pass at each level on Vulkan", "[precision][vulkan][long]") {
  const Device device = vulkan_test_devices().front();
  for (const Precision level : {Precision::exact, Precision::float16, Precision::bfloat16})
    check_product_records(level, {device});
}

}  // namespace
}  // namespace reel::test
