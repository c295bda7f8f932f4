#include <algorithm>
#include <cmath>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

struct Tied : nn::Module<Tied> {
  nn::Linear first{2, 2};
  nn::Linear second{2, 2, {.bias = false}};
  std::vector<nn::BatchNorm> norms;

  Tied() {
    second.weight = first.weight;
    norms.emplace_back(2);
  }
  Tensor forward(const Tensor& x, nn::Mode mode) const { return norms[0](second(first(x)), mode); }
  void members(nn::Visitor& visit) override {
    visit("first", first);
    visit("second", second);
    visit("norms", norms);
  }
};

std::string describe(const NamedTensors& state) {
  std::string text;
  for (const auto& [name, value] : state) text += name + to_string(value.shape()) + " ";
  return text;
}

TEST_CASE("state has PyTorch's names and layouts", "[nn]") {
  const nn::Sequential model(nn::Conv2d(4, 6, {3, 5}, {.groups = 2}), nn::Relu(), nn::BatchNorm(6),
                             nn::Sequential(nn::Linear(6, 7, {.bias = false})));
  CHECK(describe(model.state()) ==
        "0.bias[6] 0.weight[6, 2, 3, 5] 2.bias[6] 2.num_batches_tracked[] 2.running_mean[6] 2.running_var[6] "
        "2.weight[6] 3.0.weight[7, 6] ");
  CHECK(model.state().at("2.num_batches_tracked").dtype() == DType::int64);
  CHECK(model.parameters().size() == 5);
  CHECK(max(abs(model.get<nn::Conv2d>(0).weight)).item<double>() ==
        Approx(1 / std::sqrt(30.0)).epsilon(0.05));
  CHECK_REFUSED(InvalidArgument, "layer 1 is of another type", model.get<nn::Linear>(1));
}

TEST_CASE("layers compute with their weights in those layouts", "[nn]") {
  nn::Conv1d conv(2, 1, 2);
  conv.load_state({{"weight", tensor({{{1.F, 10.F}, {100.F, 1000.F}}})}, {"bias", tensor({0.5})}});
  CHECK_FINE(difference(conv(tensor({{{1.F, 2.F}, {3.F, 4.F}}})), {1, 1, 1}, {4231.5}));
  nn::Linear linear(2, 3);
  linear.load_state({{"weight", tensor({{1, 2}, {3, 4}, {5, 6}})}, {"bias", tensor({0, 0, 1})}});
  CHECK_FINE(difference(linear(tensor({1.F, 10.F})), {3}, {21, 43, 66}));
  CHECK_REFUSED(InvalidArgument, "Linear: the input has shape [4, 3]; expected 2 along its last axis",
                linear(ones({4, 3})));
  CHECK_REFUSED(InvalidArgument, "Linear: outputs is 0", nn::Linear(2, 0));
}

TEST_CASE("BatchNorm keeps running statistics in training, and uses them otherwise", "[nn]") {
  const nn::BatchNorm norm(1, {.epsilon = 0});
  const Tensor x = tensor({{1.F}, {5.F}});
  CHECK_FINE(difference(norm(x, nn::training), {2, 1}, {-1, 1}));
  CHECK_FINE(difference(norm.running_mean, {1}, {0.3}));
  CHECK_FINE(difference(norm.running_var, {1}, {0.9 + 0.8}));
  CHECK_FINE(difference(norm(x), {2, 1}, {0.7 / std::sqrt(1.7), 4.7 / std::sqrt(1.7)}));
  CHECK(norm.state().at("num_batches_tracked").item<int>() == 1);
  CHECK_REFUSED(InvalidArgument, "at least two values", norm(ones({1, 1}), nn::training));
}

TEST_CASE("a failed load names every fault and changes nothing", "[nn]") {
  nn::Sequential model(nn::Linear(2, 3), nn::Linear(3, 1));
  const NamedTensors before = model.state();
  const NamedTensors state{{"0.weight", zeros({3, 2})},
                           {"0.bias", zeros({4})},
                           {"1.weight", zeros({1, 3})},
                           {"2.bias", zeros({1})}};
  CHECK_REFUSED(InvalidArgument,
                "missing: 1.bias; unexpected: 2.bias; wrong shape: 0.bias is [4] instead of [3]",
                model.load_state(state));
  CHECK_FINE(difference(model.state().at("0.weight"), before.at("0.weight"), exact));
}

TEST_CASE("a shared weight is one parameter, also in a clone", "[nn]") {
  const Tied model;
  CHECK(model.parameters().size() == 4);
  const Tied copy = model.clone();
  CHECK(copy.parameters().size() == 4);
  CHECK_FINE(difference(copy(ones({3, 2})), model(ones({3, 2})), exact));
  copy.first.weight.assign(zeros({2, 2}));
  CHECK(max(abs(copy.second.weight)).item<float>() == 0);
  CHECK(max(abs(model.second.weight)).item<float>() > 0);
  CHECK_REFUSED(InvalidArgument, "use clone()", Tied(model));

  const nn::Sequential stack(Tied(), [](const Tensor& x) { return x * 2; });
  CHECK(stack.clone().parameters()[0].id() != stack.parameters()[0].id());
  static_assert(!std::is_convertible_v<const nn::Sequential&, nn::Sequential>);
}

TEST_CASE("containers seed their layers by position, unless they were given values", "[nn]") {
  seed(5);
  nn::Linear a(3, 3);
  nn::Linear b(3, 3);
  const nn::Sequential forward(std::move(a), std::move(b));
  seed(5);
  nn::Linear second(3, 3);
  nn::Linear first(3, 3);
  first.bias.assign(ones({3}));
  const nn::Sequential backward(std::move(first), std::move(second));
  for (const char* name : {"0.weight", "1.weight", "1.bias"})
    CHECK_FINE(difference(backward.state().at(name), forward.state().at(name), exact));
  CHECK_FINE(difference(backward.state().at("0.bias"), ones({3}), exact));
  CHECK(!difference(forward.state().at("0.weight"), forward.state().at("1.weight")).empty());
}

void check_adam(const Device& device) {
  constexpr int size = 2000;
  const Variable weight(full({size}, 1.5));
  const Variable unused(ones({1}));
  nn::Adam adam({weight, unused, weight}, {.learning_rate = nn::cosine_decay(0.1, 20), .weight_decay = 0.01});
  double w = 1.5;
  double m = 0;
  double v = 0;
  for (int step = 1; step <= 20; ++step) {
    if (step == 5) weight.move_to(device);
    adam.minimize([&] { return sum(sin(weight)); });
    const double g = std::cos(w) + 0.01 * w;
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    const double rate = 0.05 * (1 + std::cos((step - 1) * std::acos(-1.0) / 20));
    w -= rate * (m / (1 - std::pow(0.9, step))) / (std::sqrt(v / (1 - std::pow(0.999, step))) + 1e-8);
  }
  CHECK_FINE(difference(weight, {size}, std::vector(size, w)));
  CHECK(weight.device() == device);
  CHECK(unused.value().item<float>() == 1);
  CHECK(adam.steps() == 20);
}

TEST_CASE("Adam follows its formula, and its state follows the variable", "[nn]") {
  for (const Device& device : cpu_devices()) check_adam(device);
}

TEST_CASE("Adam follows its formula on Vulkan", "[vulkan]") {
  for (const Device& device : vulkan_test_devices()) {
    device.set_strict(true);
    check_adam(device);
  }
}

TEST_CASE("an optimizer touches only its own trainable variables, in place", "[nn]") {
  const Variable frozen(ones({2000}), {.trainable = false});
  const Variable mine(ones({2000}));
  const Variable foreign(ones({2000}));
  nn::Adam adam({frozen, mine});
  const auto loss = [&] { return sum(frozen * mine * foreign); };
  const auto* buffer = mine.value().data<float>();
  adam.minimize(loss);
  CHECK(mine.value().data<float>() == buffer);
  CHECK(max(mine).item<double>() == Approx(0.999));
  CHECK(min(frozen * foreign).item<float>() == 1);

  adam.minimize(loss);
  const std::int64_t allocations = cpu().stats().allocations;
  adam.minimize(loss);
  CHECK(cpu().stats().allocations == allocations);

  CHECK_REFUSED(GradientError, "depends on none", adam.minimize([&] { return sum(foreign); }));
  CHECK_REFUSED(InvalidArgument, "gradient 1 is float32 [3] on cpu, but its variable is float32 [2000]",
                adam.apply(std::array{Tensor(), ones({3})}));
  CHECK_REFUSED(InvalidArgument, "learning rate of step 0 is -1", nn::Adam({mine}, {.learning_rate = -1}));
  CHECK(adam.steps() == 3);

  const Tensor before = mine;
  nn::Adam mixed({mine, Variable(ones({1}, {DType::float16}))});
  CHECK_REFUSED(InvalidArgument, "variable 1 is float16",
                mixed.apply(std::array{ones({2000}), ones({1}, {DType::float16})}));
  CHECK_FINE(difference(mine, before, exact));
}

TEST_CASE("batches cover the dataset once in each pass", "[nn]") {
  const Tensor numbers = arange(0, 10);
  const nn::Dataset dataset(numbers, numbers * 2);
  const auto pass = [](nn::Batches& batches) {
    std::vector<int> order;
    for (const nn::Batch& batch : batches) {
      CHECK_FINE(difference(batch.y, batch.x * 2));
      for (const int sample : batch.x.to_vector<int>()) order.push_back(sample);
    }
    return order;
  };
  nn::Batches plain(dataset, {.size = 4});
  CHECK(plain.size() == 3);
  CHECK(pass(plain) == numbers.to_vector<int>());
  nn::Batches whole(dataset.take(7), {.size = 3, .drop_last = true});
  CHECK(pass(whole) == std::vector{0, 1, 2, 3, 4, 5});

  Generator first(3);
  Generator second(3);
  nn::Batches shuffled(dataset, {.size = 4, .shuffle = true, .generator = &first});
  nn::Batches twin(dataset, {.size = 3, .shuffle = true, .generator = &second});
  const std::vector<int> order = pass(shuffled);
  CHECK(std::ranges::is_permutation(order, numbers.to_vector<int>()));
  CHECK(order == pass(twin));
  CHECK(order != pass(shuffled));
  CHECK_REFUSED(InvalidArgument, "same number of samples", nn::Dataset(ones({3}), ones({4})));
}

TEST_CASE("an ignored row gets no gradient, whatever its logits", "[nn]") {
  const auto loss = [](const Tensor& logits) {
    return nn::cross_entropy(logits, tensor({0, -1}), {.ignore_index = -1});
  };
  CHECK_FINE(difference(grad(loss)(log(tensor({{1.F, 1.F}, {0.F, 0.F}}))), {2, 2}, {-0.5, 0.5, 0, 0}));
}

TEST_CASE("metrics", "[nn]") {
  CHECK_FINE(
      difference(nn::confusion_matrix(tensor({1, 1, 0, 1}), tensor({0, 0, 0, 1}), 2), {2, 2}, {1, 2, 0, 1}));
  CHECK_REFUSED(InvalidArgument, "2 is out of range", nn::confusion_matrix(tensor({2}), tensor({0}), 2));
  CHECK(nn::accuracy(tensor({{1.F, 2.F}, {3.F, 0.F}, {0.F, 1.F}, {0.F, 1.F}}), tensor({1, 0, 0, 1}))
            .item<float>() == 0.75F);
  CHECK_REFUSED(InvalidArgument, "one for each row",
                nn::accuracy(ones({4, 2}), tensor({{1}, {0}, {0}, {1}})));
}

}  // namespace
}  // namespace reel::test
