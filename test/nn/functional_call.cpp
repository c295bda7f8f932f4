#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

namespace reel::test {
namespace {

nn::Sequential small_network() {
  return nn::Sequential(nn::Linear(3, 4), nn::LayerNorm(4), nn::Tanh(), nn::Linear(4, 2));
}

TEST_CASE("gradients for each sample are those of a loop", "[functional]") {
  const nn::Sequential model = small_network();
  const Tensor x = random_normal({5, 3});
  const Tensor y = tensor({0, 1, 1, 0, 1});
  const auto for_sample = [&](const Tensor& input, const Tensor& label) {
    return grad([&](const NamedTensors& w) {
      return nn::cross_entropy(nn::functional_call(model, w, input), label);
    })(model.parameter_values());
  };
  const NamedTensors all = vmap(for_sample, {.require_trace = true})(x, y);
  for (const auto& [name, variable] : model.named_variables()) {
    GradientTape tape;
    const Tensor expected = tape.gradient(nn::cross_entropy(model(index(x, {3})), index(y, {3})), variable);
    CHECK_FINE(difference(index(all.at(name), {3}), expected));
  }
}

TEST_CASE("an ensemble runs as one", "[functional]") {
  const nn::Sequential first = small_network();
  const nn::Sequential second = small_network();
  NamedTensors both = first.state();
  for (auto& [name, value] : both) value = stack({value, second.state().at(name)});
  const Tensor x = random_normal({5, 3});
  const auto member = [&](const NamedTensors& w) { return nn::functional_call(first, w, x); };
  CHECK_FINE(difference(vmap(member, {.require_trace = true})(both), stack({first(x), second(x)})));
  CHECK_FINE(difference(compile(member)(second.state()), second(x)));
}

TEST_CASE("a gradient passes through an inner step to the module's own parameters", "[functional]") {
  const nn::Linear line(1, 1, {.bias = false});
  line.weight.assign(ones({1, 1}));
  const Tensor x = ones({1});
  for (const bool recomputed : {false, true}) {
    const auto predict = [&](const NamedTensors& w) { return nn::functional_call(line, w, x); };
    const auto loss = [&](const NamedTensors& w) {
      return square((recomputed ? checkpoint(predict)(w) : predict(w)) - 3);
    };
    GradientTape tape;
    NamedTensors w = line.parameter_values();
    w["weight"] = w["weight"] - 0.25 * grad(loss)(w).at("weight");
    CHECK(tape.gradient(loss(w), line.parameters().at(0)).item<float>() == -1);
  }
}

TEST_CASE("members that are replaced are neither read nor written", "[functional]") {
  const nn::BatchNorm norm(2);
  const Tensor x = random_normal({6, 2}) + 5;
  const NamedTensors before = norm.state();
  {
    GradientTape tape;
    const Tensor y = nn::functional_call(norm, before, x, nn::training);
    CHECK_REFUSED(GradientError, "does not depend on", tape.gradient(y, norm.parameters().at(0)));
  }
  CHECK_FINE(difference(norm.running_mean, zeros({2})));
  nn::functional_call(norm, {{"weight", ones({2})}}, x, nn::training);
  CHECK_FINE(difference(norm.running_mean, mean(x, 0) * 0.1));
  CHECK_REFUSED(InvalidArgument, "no member called 'wieght'",
                nn::functional_call(norm, {{"wieght", ones({2})}}, x));
  CHECK_REFUSED(InvalidArgument, "has shape [3]; expected [2]",
                nn::functional_call(norm, {{"weight", ones({3})}}, x));
}

}  // namespace
}  // namespace reel::test
