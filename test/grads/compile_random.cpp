// Seeded random programs give the same results, gradients, writes and random numbers when they are compiled.

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

/// Each step applies an op to earlier values, which are all matrices of bounded numbers. The ops have no
/// jumps, which rounding could put on either side.
class RandomProgram {
 public:
  RandomProgram(unsigned number, DType dtype) : number_(number), dtype_(dtype) {
    Generator generator(number);
    for (int i = 0; i < 3; ++i)
      variables.emplace_back(random_normal({side(), side()}, 0, 1, {dtype, {}, &generator}));
  }

  /// Larger ones have buffers of their own, which ops can overwrite.
  std::int64_t side() const { return number_ % 4 == 0 ? 36 : 4 + 2 * (number_ % 3); }

  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments) const {
    std::mt19937 choices(number_);
    std::vector<Tensor> values = arguments;
    const auto pick = [&] {
      return values[values.size() - 1 - std::min(choices() % values.size(), choices() % values.size())];
    };
    for (auto steps = 4 + choices() % 20; steps > 0; --steps) {
      const auto op = static_cast<unsigned>(choices() % op_count);
      const Tensor a = pick();
      const Tensor b = pick();
      values.push_back(apply(op, a, b, variables[choices() % variables.size()]));
    }
    return {values.back(), pick(), pick()};
  }

  std::vector<Variable> variables;

 private:
  static constexpr unsigned op_count = 29;

  Tensor apply(unsigned op, const Tensor& a, const Tensor& b, const Variable& w) const {
    const std::int64_t n = side();
    const auto row = [&](const Tensor& x) { return index(x, {1}); };
    const auto images = [&](const Tensor& x) { return reshape(x, {1, 2, n / 2, n}); };
    switch (op) {
      case 0:
        return (a + b) * 0.5;
      case 1:
        return tanh(a * b);
      case 2:
        return a * sigmoid(a) - row(b) * 0.25;
      case 3:
        return transpose(a);
      case 4:
        return flip(a, 1);
      case 5:
        return broadcast_to(slice(a, {0, 1}, {n, 1}), {n, n});
      case 6:
        return reshape(sin(flatten(a)) + flatten(b) * 0.5, {n, n});
      case 7:
        return tanh(matmul(a, w) / n + row(b));
      case 8:
        return matmul(a, b, {.transpose_b = true, .bias = row(w), .activation = Activation::sigmoid()});
      case 9:
        return softplus(matmul(transpose(a), b) / n + a) - 1;
      case 10:
        return softmax(a, 0) + mean(b, 1, {true});
      case 11:
        return matmul(softmax(matmul(a, b, {.transpose_b = true}) / n + w), b);
      case 12:
        return attention(a, b, w, {.causal = true, .dropout = 0.25});
      case 13: {
        const Tensor centred = a - mean(a, -1, {true});
        return centred * rsqrt(mean(square(centred), -1, {true}) + 0.5) * row(w) + row(b);
      }
      case 14:
        return dropout(a, 0.25);
      case 15:
        return a + random_uniform({n}, -1, 1, {dtype_});
      case 16:
        return w;
      case 17:
        w.assign(tanh(a + w));
        return b * cos(w.value());
      case 18:
        w.update([&](Tensor& value) { value = (value + transpose(a)) * 0.5; });
        return a;
      case 19:
        return stop_gradient(a) * sin(b);
      case 20: {
        const std::vector<Tensor> halves = split(a, 2, 1);
        return concat({halves[1], -halves[0]}, 1);
      }
      case 21:
        return gather(a, (arange(n) * 3) % n) * full({n, 1}, 0.75, {dtype_});
      case 22:
        return where(reshape(arange(n * n) % 3 > 0, {n, n}), a, cos(b));
      case 23:
        return where(a > b, square(tanh(a - b)), 0);
      case 24: {
        const Tensor y = conv2d(images(a), reshape(w, {1, 1, n, n}) / n);
        return reshape(tanh(batch_norm(y, row(b), square(row(w)) + 1, {row(a), row(w)}) + images(b)), {n, n});
      }
      case 25:
        return grad([&](const Tensor& t) { return sin(t * b); })(a) * 0.5;
      case 26:
        return pad(slice(exp(tanh(a)), {1, 0}, {n - 1, n}), {{0, 1}, {0, 0}});
      case 27:
        w.assign(tanh(a));
        return b * w;
      default:
        return cumsum(a, 1) / n + sum(b) / (n * n);
    }
  }

  unsigned number_;
  DType dtype_;
};

/// All that three calls give or change: outside a tape, and under one with all results and with a single one.
template <class F>
std::vector<Tensor> outcomes(const RandomProgram& program, const F& f, DType dtype) {
  seed(11);
  std::vector<Tensor> all;
  for (const std::size_t targets : {0U, 3U, 1U}) {
    const std::int64_t n = program.side();
    const std::vector x{random_normal({n, n}, 0, 1, {dtype}),
                        transpose(random_normal({n, n}, 0, 1, {dtype}))};
    std::vector<Source> sources(x.begin(), x.end());
    sources.insert(sources.end(), program.variables.begin(), program.variables.end());
    GradientTape tape;
    for (const Source& source : sources) tape.watch(source);
    if (targets == 0) tape.stop_recording();
    const std::vector<Tensor> y = f(x);
    std::vector<Tensor> gradients(sources.size());
    if (targets > 0)
      tape.backward(std::span(y).first(targets), std::vector(targets, x[1]), sources, gradients,
                    Unconnected::zeros);
    all.insert(all.end(), y.begin(), y.end());
    if (targets > 0) all.insert(all.end(), gradients.begin(), gradients.end());
    all.insert(all.end(), program.variables.begin(), program.variables.end());
  }
  return all;
}

void check_programs(unsigned count, DType dtype, Tolerance tolerance) {
  for (unsigned number = 0; number < count; ++number) {
    const RandomProgram eager(number, dtype);
    const RandomProgram twin(number, dtype);
    const std::vector<Tensor> expected = outcomes(eager, eager, dtype);
    const std::vector<Tensor> got = outcomes(twin, compile(std::cref(twin)), dtype);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      INFO("program " << number << ", outcome " << i);
      REQUIRE(difference(got[i], expected[i], tolerance).empty());
    }
  }
}

/// Rounding adds up over a program's steps and its three calls.
constexpr Tolerance program_tolerance{1e-3, 1e-4};

TEST_CASE("compile agrees with eager on random programs", "[compile]") {
  check_programs(100, DType::float64, {1e-9, 1e-10});
  check_programs(60, DType::float32, program_tolerance);
}

TEST_CASE("compile agrees with eager on many random programs", "[compile][long]") {
  check_programs(1500, DType::float64, {1e-9, 1e-10});
}

TEST_CASE("compile agrees with eager on random programs on Vulkan", "[compile][vulkan][long]") {
  const DeviceScope scope(vulkan_test_devices().front());
  check_programs(24, DType::float32, program_tolerance);
}

}  // namespace
}  // namespace reel::test
