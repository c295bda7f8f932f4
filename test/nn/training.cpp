#include <cmath>

#include <reel/reel.hpp>

#include "support/catch.hpp"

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
