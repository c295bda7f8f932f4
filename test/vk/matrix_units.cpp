// Products at the float16 level. On a device without matrix units they must be those of float32.

#include <array>
#include <cmath>
#include <string>

#include "plans.hpp"
#include "support.hpp"

namespace reel::test {
namespace {

/// The result and both gradients, against float64 on the operands as the device rounds them.
void check_rounded(const Device& device, Operands inputs, const Op& op) {
  INFO("shapes " << inputs[0].shape() << " and " << inputs[1].shape());
  const auto results = [&](const auto& prepare) {
    GradientTape tape;
    std::vector<Tensor> x;
    for (const Tensor& input : inputs) tape.watch(x.emplace_back(prepare(input)));
    const Tensor y = op(x);
    std::vector<Tensor> all = tape.gradients(y, {x[0], x[1]}, {.dy = prepare(noise(y.shape(), 7))});
    all.push_back(y);
    return all;
  };
  const DType operands = uses_matrix_units(device, Precision::float16) ? DType::float16 : DType::float32;
  const std::vector<Tensor> expected =
      results([&](const Tensor& x) { return cast(cast(x, operands), DType::float64); });
  const PrecisionScope scope(Precision::float16);
  const std::vector<Tensor> got = results([&](const Tensor& x) { return x.to(device); });
  for (std::size_t i = 0; i < got.size(); ++i) {
    INFO("result " << i);
    // Rounding the operands, or not, makes a difference a hundred times as large.
    CHECK_FINE(difference(got[i].to(cpu()), cast(expected[i], DType::float32), {1e-5, 2e-6}));
  }
}

TEST_CASE("Products of float16 operands in each tile and layout", "[vulkan][long]") {
  for (const int tile : {16384, 4096}) {
    const Device device =
        tuned({.cooperative = true}, {.launch_sizes = "units=1,tiles=1,tile=" + std::to_string(tile)});
    // The others have all been tried at that level.
    if (tile > 4096 && !uses_matrix_units(device, Precision::float16)) continue;
    const Dims s = tile > 4096 ? Dims{132, 136, 140} : Dims{67, 69, 37};
    check_rounded(device, {noise({s[0], s[2]}), noise({s[2], s[1]}, 1)},
                  [](Operands t) { return matmul(t[0], t[1]); });
  }
  const Device device = tuned({.cooperative = true});
  check_rounded(device, {noise({2, 20, 600}), noise({2, 12, 600}, 1)},
                [](Operands t) { return matmul(t[0], t[1], {.transpose_b = true}); });
  check_rounded(device, {noise({2, 11, 9, 8}), noise({3, 3, 8, 20}, 1)},
                [](Operands t) { return conv2d(t[0], t[1], {.strides = 2, .padding = 1}); });
  check_rounded(device, {noise({2, 9, 9, 10}), noise({3, 2, 5, 14}, 1)},
                [](Operands t) { return conv2d(t[0], t[1], {.groups = 2}); });
}

/// Scores, weights and their gradients are operands too, and rounding each moves it by up to 2^-12 of itself.
TEST_CASE("Attention in float16 is as near as its rounded products allow", "[vulkan][long]") {
  const Device device = tuned({.cooperative = true}, {.launch_sizes = "units=1,tiles=1"});
  const bool rounds = uses_matrix_units(device, Precision::float16);
  for (const Dims& s : {Dims{70, 75, 40, 68}, Dims{17, 20, 18, 19}}) {
    const auto results_on = [&](const Device& where) {
      const auto attend = [](const auto&... x) {
        return attention(x..., {.causal = true, .causal_offset = 5});
      };
      const auto [y, pullback] =
          vjp(attend, noise({2, s[0], s[2]}).to(where), noise({2, s[1], s[2]}, 1).to(where),
              noise({2, s[1], s[3]}, 2).to(where));
      const auto [dq, dk, dv] = pullback(noise(y.shape(), 3).to(where));
      return std::array{y.to(cpu()), dq.to(cpu()), dk.to(cpu()), dv.to(cpu())};
    };
    const std::array<Tensor, 4> expected = results_on(cpu());
    const PrecisionScope scope(Precision::float16);
    for (std::size_t i = 0; const Tensor& result : results_on(device)) {
      const Tensor& wanted = expected.at(i++);
      const double error = std::sqrt((sum(square(result - wanted)) / sum(square(wanted))).item<double>());
      INFO("sizes " << s << ", result " << i);
      CHECK(error < 0x1p-10);
      CHECK((error > 0x1p-15) == rounds);
    }
  }
}

TEST_CASE("A float16 product has its epilogue, and overflows to infinity", "[vulkan]") {
  const Device device = tuned({.cooperative = true});
  const DeviceScope on_device(device);
  const PrecisionScope scope(Precision::float16);
  CHECK_FALSE(uses_matrix_units(device, Precision::bfloat16));
  const auto whole = [](const Shape& shape, std::uint64_t seed) {
    return cast(whole_noise(shape, -9, 9, seed), DType::float32);
  };
  CHECK_FINE(against_cpu(
      device, {whole({36, 44}, 0), whole({44, 20}, 1), whole({20}, 2), whole({36, 20}, 3)},
      [](Operands t) {
        return compile([](Operands x) { return relu(matmul(x[0], x[1], {.bias = x[2]}) * x[2] + x[3]); })(t);
      },
      exact));
  const Tensor large = matmul(full({20, 20}, 7e4), ones({20, 20}));
  CHECK(all(isinf(large)).item<bool>() == uses_matrix_units(device, Precision::float16));
}

TEST_CASE("Subgroups cover a tile with whole matrices, or not at all", "[vulkan]") {
  const auto arranged = [](const vk::GemmTile& tile, const vk::MatrixShape& units) {
    const vk::SubgroupGrid grid = vk::arrange_subgroups(tile, units);
    return Dims{grid.down, grid.across};
  };
  CHECK(arranged({2, 2, 16, 16}, {16, 16, 16, 32}) == Dims{2, 4});
  CHECK(arranged({1, 1, 32, 4}, {16, 16, 16, 32}) == Dims{4, 1});
  CHECK(arranged({1, 1, 16, 8}, {16, 16, 16, 8}) == Dims{0, 0});
}

}  // namespace
}  // namespace reel::test
