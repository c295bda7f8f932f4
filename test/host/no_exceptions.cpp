// A host that is compiled without exceptions or RTTI trains, and an error ends it through std::terminate.

#include <cstdlib>
#include <exception>

#include <reel/io.hpp>
#include <reel/reel.hpp>

int main() {
  namespace nn = reel::nn;
  const reel::Tensor x = reel::tensor({{0.F, 0.F}, {0.F, 1.F}, {1.F, 0.F}, {1.F, 1.F}});
  const reel::Tensor y = reel::tensor({0, 1, 1, 0});
  nn::Sequential model(nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 2));
  nn::Adam adam(model.parameters(), {.learning_rate = 0.05});
  for (int step = 0; step < 200; ++step) adam.minimize([&] { return nn::cross_entropy(model(x), y); });
  const auto predict =
      reel::compile(reel::vmap([&](const reel::Tensor& row) { return argmax(model(row), 0); }));
  if (!all(equal(predict(x), y)).item<bool>() || model.get<nn::Linear>(2).weight.shape()[0] != 2) return 1;

  std::set_terminate([] { std::_Exit(0); });
  model.get<nn::Tanh>(0);
  return 1;
}
