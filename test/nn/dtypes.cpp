// Modules and optimizers in other dtypes than float32.

#include <complex>
#include <vector>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

struct EveryLayer : nn::Module<EveryLayer> {
  nn::Embedding tokens{7, 8};
  nn::Sequential body{nn::Conv1d(8, 8, 3, {.padding = 1}),
                      nn::BatchNorm(8),
                      nn::Prelu(),
                      nn::GroupNorm(2, 8),
                      nn::RmsNorm(8),
                      nn::Linear(8, 8)};
  nn::TransformerBlock block{8, 2, {.hidden = 8, .dropout = 0}};
  nn::Lstm lstm{8, 4};
  nn::Rnn rnn{4, 3};

  Tensor forward(const Tensor& x, nn::Mode mode) const { return rnn(lstm(block(body(tokens(x), mode))).y).y; }

  void members(nn::Visitor& visit) override {
    visit("tokens", tokens), visit("body", body), visit("block", block), visit("lstm", lstm),
        visit("rnn", rnn);
  }
};

Tensor some_tokens() { return tensor({{1, 2, 3, 4}, {6, 0, 5, 2}}); }

TEST_CASE("a module in float64 computes, trains and resumes in it", "[dtypes]") {
  EveryLayer model;
  nn::Adam adam(model.parameters());
  const auto compiled = compile([&](const Tensor& x) { return model(x); });
  const auto step = [&](const EveryLayer& trained, nn::Adam& optimizer) {
    return optimizer.minimize([&] { return mean(square(trained(some_tokens(), nn::training))); });
  };
  step(model, adam);
  const Tensor before = compiled(some_tokens());
  model.to(DType::float64);
  CHECK(compiled(some_tokens()).dtype() == DType::float64);
  CHECK_FINE(difference(compiled(some_tokens()), before, {1e-4, 1e-5}));
  CHECK(step(model, adam).dtype() == DType::float64);
  CHECK(adam.state().at("0/exp_avg").dtype() == DType::float64);
  // No part of the way is in float32, or differences would not resolve this.
  const auto f = [&](const Tensor& table) {
    return nn::functional_call(model, {{"tokens.weight", table}}, some_tokens());
  };
  CHECK_NOTHROW(check_gradients(f, model.tokens.weight.value(), {.tolerance = 1e-7}));

  const TemporaryFolder folder;
  io::save_checkpoint(folder / "run.safetensors", {&model, {&adam}});
  const FloatScope scope(DType::float64);
  EveryLayer resumed;
  nn::Adam resumed_adam(resumed.parameters());
  io::load_checkpoint(folder / "run.safetensors", {&resumed, {&resumed_adam}});
  step(model, adam);
  step(resumed, resumed_adam);
  CHECK_FINE(difference(resumed(some_tokens()), model(some_tokens()), exact));
  CHECK_REFUSED(InvalidArgument, "the dtype is int32", model.to(DType::int32));
}

TEST_CASE("a module's matrices can be held in half precision", "[dtypes]") {
  for (const DType half : {DType::float16, DType::bfloat16}) {
    EveryLayer model;
    const NamedTensors original = model.state();
    model.to(half);
    model.load_state(original);
    CHECK(model.tokens.weight.dtype() == half);
    CHECK(model.state().at("body.5.bias").dtype() == DType::float32);
    EveryLayer widened = model.clone();
    widened.to(DType::float32);
    CHECK_FINE(difference(model(some_tokens()), widened(some_tokens()), {1e-4, 1e-5}));
    CHECK_FINE(difference(compile(std::cref(model))(some_tokens()), widened(some_tokens()), {1e-4, 1e-5}));
    nn::Sgd sgd(model.parameters());
    CHECK_REFUSED(InvalidArgument, "freeze it, or convert it to float32",
                  sgd.minimize([&] { return model(some_tokens()); }));
  }
}

TEST_CASE("complex variables train as pairs of real ones", "[dtypes]") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor start = random_normal({3, 2}, 0, 1, {dtype});
    const Variable z(view_as_complex(start));
    const Variable parts(start);
    const nn::StepOptions options{.accumulate = 2, .clip_value = 1.5, .clip_norm = 2};
    nn::Adam for_z({z}, {.learning_rate = 0.1}, options);
    nn::Adam for_parts({parts}, {.learning_rate = 0.1}, options);
    const auto loss = [](const Tensor& w) { return sum(square(abs(w * w - std::complex(0.0, 2.0)))); };
    for (int step = 0; step < 10; ++step) {
      for_z.minimize([&] { return loss(z); });
      for_parts.minimize([&] { return loss(view_as_complex(parts)); });
      for_z.load_state(for_z.state());
    }
    CHECK_FINE(difference(view_as_real(z), parts));
    CHECK(nn::Lbfgs({z}).minimize([&] { return loss(z); }).loss < 1e-9);
  }
}

}  // namespace
}  // namespace reel::test
