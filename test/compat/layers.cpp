// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <array>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "areas.hpp"

namespace compat {
namespace {

/// A module with every kind of member.
struct Mixture : nn::Module<Mixture> {
  nn::Parameter gain{{2}, nn::init::constant(2)};
  reel::Variable shift{reel::zeros({2})};
  reel::Variable calls{reel::zeros({}, {.dtype = DType::int32}), {.trainable = false}};
  std::optional<nn::Linear> absent;
  std::vector<nn::Linear> list;
  std::array<nn::Linear, 1> array{nn::Linear(2, 2)};

  Mixture() { list.emplace_back(2, 2); }
  Tensor forward(const Tensor& x, nn::Mode mode) const {
    if (mode == nn::Mode::training) calls.assign(calls + 1);
    return gain * x + shift;
  }
  void members(nn::Visitor& visit) override {
    visit("gain", gain);
    visit("shift", shift);
    visit.buffer("calls", calls, {.stored_as = DType::int64, .required = false});
    visit("absent", absent);
    visit("list", list);
    visit("last", array[0]);
  }
};

/// A container, which seeds what it is given by position.
struct Wrapper : nn::Module<Wrapper> {
  explicit Wrapper(nn::Linear layer) : inner(std::move(layer)) { redraw_parameters(reel::Generator(1)); }

  Tensor forward(const Tensor& x) const { return inner(x); }
  void members(nn::Visitor& visit) override { visit("inner", inner); }

  nn::Linear inner;
};

struct Doubling : nn::StatelessModule<Doubling> {
  static Tensor forward(const Tensor& x) { return 2 * x; }
};

template <class... M>
constexpr bool movable = ((std::is_nothrow_move_constructible_v<M> && std::is_move_assignable_v<M> &&
                           !std::is_copy_assignable_v<M>) &&
                          ...);
static_assert(!std::is_convertible_v<nn::Sequential&, nn::Sequential>);
static_assert(
    movable<nn::Sequential, nn::Linear, nn::Relu, nn::Conv2d, nn::DepthwiseConv1d, nn::Lstm, Wrapper>);
static_assert(std::is_constructible_v<nn::Sequential, Mixture> &&
              !std::is_constructible_v<nn::Sequential, Mixture&>);

void modules() {
  const Tensor x = reel::ones({1, 2});
  Mixture model;
  nn::ModuleBase& base = model;
  EXPECT(has(model(x), {2, 2}) && has(model(x, nn::training), {2, 2}) && has(model.calls, {1}));
  EXPECT(nn::inference == nn::Mode::inference && base.parameters().size() == 6 &&
         mentions(base.summary(), "gain"));
  EXPECT(base.named_variables().at("list.0.bias").id() == model.list[0].bias.id());
  const reel::NamedTensors state = base.state();
  EXPECT(state.at("calls").dtype() == DType::int64);

  const Mixture twin = model.clone();
  base.load_state({{"gain", reel::zeros({2})}, {"other", x}},
                  {.allow_missing = true, .allow_unexpected = true});
  EXPECT(has(model(x), {0, 0}) && has(twin(x), {2, 2}) &&
         twin.array[0].bias.id() != model.array[0].bias.id());
  EXPECT_THROWS(reel::InvalidArgument, Mixture(twin));
  EXPECT(has(reel::grad(std::cref(twin))(x), {2, 2}));
  base.set_trainable(false);
  base.to(reel::make_cpu_device());
  EXPECT(!model.gain.trainable() && model.gain.device() != reel::cpu() && !nn::Parameter().defined());
  EXPECT(same(Wrapper(nn::Linear(2, 2))(x), Wrapper(nn::Linear(2, 2)).clone()(x)));

  nn::Sequential chain(Mixture(), Doubling(), reel::square, [](const Tensor& t, nn::Mode) { return t + 1; });
  chain.add(nn::Identity()).add(nn::Flatten());
  EXPECT(chain.size() == 6 && chain.holds<Doubling>(1) && !chain.holds<nn::Linear>(1) &&
         nn::Sequential().size() == 0);
  chain.get<Mixture>(0).gain.initialize(nn::init::constant(1));
  EXPECT(has(std::as_const(chain).get<Mixture>(0).gain, {1, 1}) && has(chain.clone()(x), {5, 5}));
  EXPECT(mentions(chain.summary(x), "[1, 2]") && mentions(chain.summary(), "gain"));
}

void initializers() {
  const auto spread = [](const nn::Initializer& initializer, double expected) {
    return std::abs(stddev(initializer({200, 100}, {})).item<double>() / expected - 1) < 0.05;
  };
  namespace init = nn::init;
  EXPECT(spread(init::uniform(3), std::sqrt(3)) && spread(init::normal(2), 2) &&
         spread(init::truncated_normal(1), 0.88));
  EXPECT(spread(init::xavier_uniform(), 1 / std::sqrt(150)) &&
         spread(init::xavier_normal(2), 2 / std::sqrt(150)));
  EXPECT(spread(init::kaiming_uniform({.gain = 1, .fan = init::Fan::in}), 0.1));
  EXPECT(spread(init::kaiming_normal({.fan = init::Fan::out}), 0.1) &&
         spread(init::orthogonal(), 1 / std::sqrt(200)));
}

void activation_layers() {
  const Tensor x = tensor({-1.F, 7.F});
  EXPECT(same(nn::Relu()(x), relu(x)) && same(nn::Relu6()(x), relu6(x)) && same(nn::Elu()(x), elu(x)));
  EXPECT(same(nn::Selu()(x), selu(x)) && same(nn::Gelu()(x), gelu(x)) && same(nn::Silu()(x), silu(x)));
  EXPECT(same(nn::Sigmoid()(x), sigmoid(x)) && same(nn::LogSigmoid()(x), log_sigmoid(x)));
  EXPECT(same(nn::Softplus()(x), softplus(x)) && same(nn::Tanh()(x), tanh(x)) &&
         same(nn::Pointwise<reel::sin>()(x), sin(x)));
  EXPECT(has(nn::GeluTanh()(x), {-0.158808, 7}) && same(nn::Mish()(x), x * tanh(softplus(x))));
  EXPECT(has(nn::HardSigmoid()(x), {1. / 3, 1}) && has(nn::HardSwish()(x), {-1. / 3, 7}));
  EXPECT(has(nn::LeakyRelu()(x), {-0.01, 7}) && nn::LeakyRelu(0.5).slope() == 0.5);
  EXPECT(has(nn::Prelu(2)(x), {-0.25, 7}) && has(nn::Prelu().weight, {0.25}));
  EXPECT(same(nn::Softmax()(x), softmax(x)) && same(nn::LogSoftmax()(x), log_softmax(x)));
  EXPECT(nn::Softmax(0).axis() == 0 && nn::LogSoftmax(1).axis() == 1);

  const nn::Dropout drop(1, {.whole_channels = true});
  EXPECT(drop.rate() == 1 && drop.options().whole_channels && same(drop(x), x));
  EXPECT(has(drop(reshape(x, {1, 1, 2}), nn::training), {0, 0}));
}

void dense_layers() {
  const Tensor x = counting({2, 2});
  const nn::Linear linear(2, 3, {.bias = false});
  EXPECT(!linear.bias.defined() && same(linear(x), matmul(x, transpose(linear.weight))));
  const nn::Embedding table(3, 2, {.padding_index = 1});
  EXPECT(has(table(tensor({1})), {0, 0}) && table.weight.shape() == Shape{3, 2});

  const nn::BatchNorm batch(2, {.epsilon = 1e-6, .momentum = 1, .affine = true});
  EXPECT(has(batch(x, nn::training), {-1, -1, 1, 1}) && has(batch.running_mean, {1, 2}) &&
         has(batch.running_var, {2, 2}));
  EXPECT(has(batch.weight, {1, 1}) && has(batch.bias, {0, 0}) && batch.options().momentum == 1);
  const nn::LayerNorm layer(2, {.epsilon = 1e-6, .affine = true, .bias = false});
  EXPECT(has(layer(x), {-1, 1, -1, 1}) && layer.weight.shape() == layer.shape() && !layer.bias.defined() &&
         layer.epsilon() == 1e-6);
  const nn::RmsNorm rms(2, {.epsilon = 1e-5, .affine = false});
  EXPECT(same(rms(x), rms_norm(x)) && !rms.weight.defined());
  const nn::GroupNorm group(1, 2, {.epsilon = 1e-6, .affine = true});
  EXPECT(same(group(x), layer(x)) && group.weight.defined() && group.bias.defined());
}

template <int Rank>
void spatial_layers() {
  const auto shape = [](std::int64_t size, std::int64_t channels) {
    return Shape{1}.concat(Shape::filled(Rank, size)).concat(channels);
  };
  const Tensor x = reel::ones(shape(4, 2));
  const nn::Conv<Rank> conv(
      2, 4, 3, {.strides = 2, .padding = reel::Padding::same(), .dilations = 1, .groups = 2, .bias = true});
  EXPECT(shaped(conv(x), shape(2, 4)) && conv.weight.shape()[1] == 1 && conv.bias.defined() &&
         conv.options().groups == 2);
  const nn::DepthwiseConv<Rank> depthwise(
      2, 3, {.strides = 1, .padding = 1, .dilations = 1, .multiplier = 3, .bias = false});
  const nn::DepthwiseConv<Rank> copy = depthwise.clone();
  EXPECT(shaped(depthwise(x), shape(4, 6)) && same(copy(x), depthwise(x)) &&
         copy.weight.id() != depthwise.weight.id());
  EXPECT(!depthwise.bias.defined() && depthwise.options().groups == 2);
  const nn::SeparableConv<Rank> separable(2, 5, 3);
  EXPECT(same(separable(x), separable.pointwise(separable.depthwise(x))));
  const nn::ConvTranspose<Rank> transposed(
      2, 1, 3, {.strides = 2, .padding = 1, .dilations = 1, .groups = 1, .bias = true, .output_padding = 1});
  EXPECT(shaped(transposed(x), shape(8, 1)) && transposed.weight.shape()[0] == 2 &&
         transposed.bias.defined());
  EXPECT(transposed.options().groups == 1);

  const nn::MaxPool<Rank> greatest(2, {.strides = 1});
  EXPECT(shaped(greatest(x), shape(3, 2)) && greatest.size() == Shape{2} &&
         greatest.options().strides == Shape{1});
  const nn::AvgPool<Rank> average(
      2, {.strides = 2, .padding = 1, .rounding = reel::Rounding::floor, .count_padding = false});
  EXPECT(same(average(x), reel::ones(shape(3, 2))) && average.size() == Shape{2} &&
         !average.options().count_padding);
  EXPECT(has(nn::GlobalMaxPool()(x), {1, 1}) && has(nn::GlobalAvgPool()(x), {1, 1}));
  const nn::Upsample larger(2, {.interpolation = reel::Interpolation::linear, .align_corners = true});
  EXPECT(same(larger(x), reel::ones(shape(8, 2))) && larger.factors() == Shape{2} &&
         larger.options().align_corners);
}

template <template <int> class Layer, class One, class Two, class Three>
constexpr bool ranks_of =
    std::same_as<Layer<1>, One> && std::same_as<Layer<2>, Two> && std::same_as<Layer<3>, Three>;
static_assert(ranks_of<nn::Conv, nn::Conv1d, nn::Conv2d, nn::Conv3d>);
static_assert(ranks_of<nn::DepthwiseConv, nn::DepthwiseConv1d, nn::DepthwiseConv2d, nn::DepthwiseConv3d>);
static_assert(ranks_of<nn::SeparableConv, nn::SeparableConv1d, nn::SeparableConv2d, nn::SeparableConv3d>);
static_assert(ranks_of<nn::ConvTranspose, nn::ConvTranspose1d, nn::ConvTranspose2d, nn::ConvTranspose3d>);
static_assert(ranks_of<nn::MaxPool, nn::MaxPool1d, nn::MaxPool2d, nn::MaxPool3d>);
static_assert(ranks_of<nn::AvgPool, nn::AvgPool1d, nn::AvgPool2d, nn::AvgPool3d>);

template <nn::RecurrentCell Cell, std::same_as<nn::Recurrent<Cell>> Layer>
void recurrent_layer() {
  const Tensor x = reel::ones({1, 3, 2});
  const Layer layer(2, 4, {.layers = 2, .bidirectional = true, .bias = true, .dropout = 0.5});
  const auto [y, state] = layer(x);
  EXPECT(shaped(y, {1, 3, 8}) && shaped(state.h, {4, 1, 4}) &&
         state.c.defined() == (Cell == nn::RecurrentCell::lstm));
  const nn::RecurrentResult next = layer(x, nn::RecurrentState{.h = state.h, .c = state.c}, nn::training);
  EXPECT(shaped(next.y, y.shape()) && next.state.h.defined() && same(layer(x, nn::inference).y, y));
}

void attention_layers() {
  const Tensor x = sin(counting({1, 3, 4}));
  const Tensor past = tril(reel::ones({3, 3})) > 0;
  const nn::MultiHeadAttention self(4, 2, {.causal = true, .dropout = 0.1, .bias = true});
  EXPECT(same(self(x), self(x, past)) && same(self(x, x, x), self(x, x, x, past)));
  EXPECT(self.in_proj_weight.shape() == Shape{12, 4} && self.in_proj_bias.defined() &&
         self.out_proj.bias.defined());
  const nn::MultiHeadAttention cross(4, 2, {.key_width = 2, .value_width = 3});
  EXPECT(cross.q_proj_weight.defined() && cross.k_proj_weight.shape()[1] == 2 &&
         cross.v_proj_weight.shape()[1] == 3);

  const nn::TransformerBlock block(4, 2,
                                   {.hidden = 8,
                                    .dropout = 0.1,
                                    .activation = reel::Activation::gelu(),
                                    .norm_first = true,
                                    .causal = false,
                                    .epsilon = 1e-5,
                                    .bias = true});
  const Tensor half = x + block.self_attn(block.norm1(x), past);
  EXPECT(same(block(x, past), half + block.linear2(gelu(block.linear1(block.norm2(half))))));
  EXPECT(shaped(block(x, nn::training), x.shape()));
}

}  // namespace

void use_layers() {
  modules();
  initializers();
  activation_layers();
  dense_layers();
  spatial_layers<1>();
  spatial_layers<2>();
  spatial_layers<3>();
  recurrent_layer<nn::RecurrentCell::tanh, nn::Rnn>();
  recurrent_layer<nn::RecurrentCell::relu, nn::ReluRnn>();
  recurrent_layer<nn::RecurrentCell::lstm, nn::Lstm>();
  recurrent_layer<nn::RecurrentCell::gru, nn::Gru>();
  attention_layers();
}

}  // namespace compat
