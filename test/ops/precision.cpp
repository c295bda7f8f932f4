#include <future>

#include <reel/reel.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

TEST_CASE("a precision lasts for its scope, on its thread", "[precision]") {
  CHECK(current_precision() == Precision::standard);
  {
    const PrecisionScope outer(parse_precision("exact"));
    {
      const PrecisionScope inner(parse_precision("bfloat16"));
      CHECK(current_precision() == Precision::bfloat16);
      CHECK(std::async(std::launch::async, current_precision).get() == Precision::standard);
    }
    CHECK(current_precision() == Precision::exact);
  }
  CHECK(current_precision() == parse_precision("default"));
  CHECK_REFUSED(InvalidArgument, "no level 'half'", parse_precision("half"));
}

TEST_CASE("without matrix units, a lower precision computes as the standard one", "[precision]") {
  const Device device = make_cpu_device({.instruction_set = cpu_instruction_sets().front()});
  const Tensor x = random_normal({40, 40}).to(device);
  const Tensor expected = matmul(x, x);
  for (const Precision level : {Precision::bfloat16, Precision::float16}) {
    REQUIRE_FALSE(uses_matrix_units(device, level));
    const PrecisionScope scope(level);
    CHECK_FINE(difference(matmul(x, x), expected, exact));
  }
}

TEST_CASE("at the exact level, a pixel under a zero weight has no effect, forward or backward",
          "[precision]") {
  // Only the middle tap counts, so a result depends on one pixel.
  const Tensor filter = pad(random_uniform({1, 1, 32, 32}), {{1, 1}, {1, 1}, {0, 0}, {0, 0}});
  const Tensor quiet = random_uniform({1, 24, 24, 32});
  const Tensor spike = pad(full({1, 1, 1, 32}, 1e5), {{0, 0}, {9, 14}, {9, 14}, {0, 0}});
  const auto convolve = [&](const Tensor& x) { return conv2d(x, filter, {.padding = 1}); };
  const auto compiled = compile(convolve);
  const auto leaks = [&](const auto& f) {
    return max(abs(where(spike > 0, 0, f(quiet + spike) - f(quiet)))).template item<float>() > 0;
  };
  // The gradient is taken after the scope has ended.
  const auto backward = [&](Precision level, const auto& f) {
    return [&, level](const Tensor& dy) {
      GradientTape tape;
      tape.watch(quiet);
      const Tensor y = [&] {
        const PrecisionScope scope(level);
        return f(quiet);
      }();
      return tape.gradient(y, quiet, {.dy = dy});
    };
  };
  const auto recomputed = [&](const Tensor& x) { return checkpoint(convolve)(x); };
  for (const Precision level : {Precision::standard, Precision::exact}) {
    const bool expected = level == Precision::standard;
    CHECK(leaks(backward(level, convolve)) == expected);
    CHECK(leaks(backward(level, compiled)) == expected);
    CHECK(leaks(backward(level, recomputed)) == expected);
    const PrecisionScope scope(level);
    CHECK(leaks(convolve) == expected);
    CHECK(leaks(compiled) == expected);
  }
}

}  // namespace
}  // namespace reel::test
