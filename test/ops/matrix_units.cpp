// Products in bfloat16: on plain models of the instructions, and on the instructions where the processor has
// them.

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include <reel/reel.hpp>

#include "../../ops/cpu/backend.hpp"
#include "../../ops/cpu/products/tile_registers.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/record.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

/// What both instructions do to one sum: they add the products of the upper halves and of the lower ones.
float add_pair_products(float sum, const float* a, const float* b) {
  std::array<std::uint32_t, 2> pairs{};
  std::memcpy(pairs.data(), a, sizeof(*a));
  std::memcpy(&pairs[1], b, sizeof(*b));
  const auto upper = [](std::uint32_t pair) { return std::bit_cast<float>(pair & 0xffff0000U); };
  return sum + upper(pairs[0]) * upper(pairs[1]) + upper(pairs[0] << 16U) * upper(pairs[1] << 16U);
}

/// The tiles of AVX512-BF16 are those of float32, so this is a model of all that they do.
void multiply_pairs_plainly(const cpu_backend::CpuBackend& backend,
                            const cpu_backend::GemmBlock<float>& block) {
  const auto& loops = backend.loops<cpu_backend::GemmLoops<float>>();
  for (std::int64_t i = 0; i < block.rows; ++i) {
    for (std::int64_t j = 0; j < block.columns; ++j) {
      const float* a = block.a + block.a_rows[i];
      const float* b = block.b + j / loops.panel * block.b_panel_stride + j % loops.panel;
      float sum = 0;
      for (std::int64_t k = 0; k < block.depth; ++k)
        sum = add_pair_products(sum, a + block.a_depth[k], b + k * block.b_depth_stride);
      backend.loops<cpu_backend::RoundedLoops<float>>().store_tile(block, &sum, 1, i, j);
    }
  }
}

struct TileModel {
  static constexpr std::int64_t side = cpu_backend::tile_register_side;
  using Register = std::array<float, side * side>;
  static inline thread_local std::array<Register, 8> tiles{};

  static void configure() {}
  static void release() {}
  template <int Tile>
  static void zero() {
    tiles[Tile] = {};
  }
  template <int Tile>
  static void load(const float* from, std::int64_t stride) {
    for (std::int64_t row = 0; row < side; ++row)
      std::memcpy(tiles[Tile].data() + row * side, from + row * stride, side * sizeof(float));
  }
  template <int Tile>
  static void store(float* to, std::int64_t stride) {
    for (std::int64_t row = 0; row < side; ++row)
      std::memcpy(to + row * stride, tiles[Tile].data() + row * side, side * sizeof(float));
  }
  template <int Sums, int A, int B>
  static void multiply() {
    const float* a = tiles[A].data();
    const float* b = tiles[B].data();
    for (std::int64_t i = 0; float& sum : tiles[Sums]) {
      for (std::int64_t k = 0; k < side; ++k)
        sum = add_pair_products(sum, a + i / side * side + k, b + k * side + i % side);
      ++i;
    }
  }
};

cpu_backend::CpuBackend& backend_of(const Device& device) {
  return static_cast<cpu_backend::CpuBackend&>(device.backend());
}

Device with_unit(const Device& device, const cpu_backend::MatrixUnit& unit) {
  backend_of(device).set_matrix_unit(unit);
  return device;
}

/// Each model, with the loops of the instruction sets by turns; and each real unit.
std::vector<Device> rounding_devices() {
  const Device real = fine_grained_cpu(3);
  const bool has_unit = uses_matrix_units(real, Precision::bfloat16);
  std::vector<std::string> sets = cpu_instruction_sets();
  if (!has_unit) std::erase(sets, "avx512");  // Its loops round with AVX512-BF16.
  std::vector<Device> devices;
  for (std::size_t i = 0; i < std::max<std::size_t>(sets.size(), 2); ++i) {
    const Device device = fine_grained_cpu(2, sets[i % sets.size()]);
    cpu_backend::MatrixUnit vectors = cpu_backend::vector_unit(backend_of(device));
    vectors.multiply = multiply_pairs_plainly;
    devices.push_back(with_unit(device, i % 2 == 0 ? cpu_backend::tile_register_unit<TileModel> : vectors));
  }
  if (!has_unit) return devices;
  devices.push_back(real);
  if (cpu_backend::matrix_unit_name(backend_of(real).isa()) == "AMX")
    devices.push_back(with_unit(fine_grained_cpu(3), cpu_backend::vector_unit(backend_of(real))));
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
  // Neither the inputs nor the outputs of this filter are consecutive.
  check_rounded(
      [](const Tensor& x, const Tensor& filter) { return conv2d(x, transpose(filter, {2, 3, 1, 0})); },
      {1, 12, 12, 34}, {33, 34, 2, 2});
}

/// Scores, weights and their gradients are operands too, and rounding each moves it by up to 2^-9 of itself.
TEST_CASE("attention on a matrix unit is as near as its rounded products allow", "[precision][long]") {
  const Tensor q = random_normal({1, 131, 33});
  const Tensor k = random_normal({1, 129, 33});
  const Tensor v = random_normal({1, 129, 35});
  const Tensor dy = random_normal({1, 131, 35});
  for (const bool causal : {false, true}) {
    const auto results_on = [&](const Device& device) {
      const auto attend = [&](const auto&... x) { return attention(x..., {.causal = causal}); };
      const auto [y, pullback] = vjp(attend, q.to(device), k.to(device), v.to(device));
      const auto [dq, dk, dv] = pullback(dy.to(device));
      return std::array{y.to(cpu()), dq.to(cpu()), dk.to(cpu()), dv.to(cpu())};
    };
    const std::array<Tensor, 4> expected = results_on(cpu());
    const PrecisionScope scope(Precision::bfloat16);
    for (const Device& device : rounding_devices()) {
      for (std::size_t i = 0; const Tensor& result : results_on(device)) {
        const Tensor& wanted = expected.at(i++);
        const double error = std::sqrt((sum(square(result - wanted)) / sum(square(wanted))).item<double>());
        INFO(device.description() << ", result " << i);
        CHECK(error < 0x1p-7);
        CHECK(error > 0x1p-11);
      }
    }
  }
}

TEST_CASE("attention on a matrix unit reads no key beyond a causal mask, and its level is not the caller's",
          "[precision][long]") {
  const Device device = rounding_devices().back();
  const DeviceScope on_device(device);
  const Tensor q = random_normal({129, 32});
  const Tensor cache = concat({random_normal({129, 32}), full({7, 32}, std::nan(""))}, 0);
  const auto [plain, pull_to_mask] =
      vjp([&](const Tensor& mask) { return attention(q, q, q, {.scale = 0.05, .mask = mask}); },
          zeros({129, 129}));
  const Tensor dmask = pull_to_mask(q);
  const PrecisionScope scope(Precision::bfloat16);
  CHECK_FINE(difference(pull_to_mask(q), dmask, exact));
  const auto [y, pullback] =
      vjp([&](const Tensor& x) { return attention(x, cache, cache, {.causal = true}); }, q);
  CHECK_FALSE(any(isnan(y + pullback(q))).item<bool>());
}

TEST_CASE("weights that are kept packed are kept apart for each level", "[precision][long]") {
  const Tensor a = random_normal({40, 1100});
  const Tensor b = random_normal({1100, 70});
  const Tensor rounded = matmul(rounded_exactly(a), rounded_exactly(b));
  for (const Device& device : rounding_devices()) {
    const Tensor x = a.to(device);
    const Tensor weights = b.to(device);
    const Tensor plain = matmul(x, weights);
    for (int call = 0; call < 3; ++call) {
      CHECK_FINE(difference(matmul(x, weights), plain, exact));
      const PrecisionScope scope(Precision::bfloat16);
      CHECK_FINE(difference(matmul(x, weights), rounded, {2e-5, 1e-5}));
    }
  }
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
    const std::string set = cpu_instruction_sets().at(static_cast<std::size_t>(backend_of(device).isa()));
    const Device alone = with_unit(fine_grained_cpu(1, set), backend_of(device).matrix_unit());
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
