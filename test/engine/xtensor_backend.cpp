// A whole backend from outside the library. Its memory is opaque to the engine, and xtensor does its sums.

#include <atomic>
#include <cstring>
#include <memory>
#include <vector>

#include <reel/backend.hpp>
#include <reel/grad.hpp>
#include <reel/kernels/create.hpp>
#include <reel/kernels/elementwise.hpp>
#include <reel/kernels/reduce.hpp>
#include <reel/ops.hpp>
#include <reel/portable_kernels.hpp>
#include <reel/xtensor.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

using Buffer = std::vector<std::byte>;
using Floats = xt::xarray<float>;

std::byte* first(const Tensor& x) {
  return static_cast<Buffer*>(storage::buffer(x))->data() + x.layout().offset * size_of(x.dtype());
}

/// Calls `f` with the address of each element, in row-major order.
template <class F>
void for_each_element(const Tensor& x, F f) {
  for (std::int64_t i = 0; i < x.size(); ++i) {
    std::int64_t at = 0;
    std::int64_t rest = i;
    for (int axis = x.rank() - 1; axis >= 0; rest /= x.shape(axis--))
      at += rest % x.shape(axis) * x.strides()[axis];
    f(first(x) + at * static_cast<std::int64_t>(size_of(x.dtype())));
  }
}

Floats load(const Tensor& x) {
  Floats array = Floats::from_shape(std::vector<std::size_t>(x.shape().begin(), x.shape().end()));
  std::memcpy(array.data(), first(x), array.size() * sizeof(float));
  return array;
}

void store(const Floats& array, const KernelCall& call) {
  std::memcpy(first(call.outputs[0]), array.data(), array.size() * sizeof(float));
}

Floats operand(const kernels::Elementwise& kernel, const KernelCall& call, int i) {
  return call.inputs.has(i) ? load(call.inputs[i]) : Floats(static_cast<float>(kernel.constants.at(i)));
}

class XtensorBackend final : public Backend {
 public:
  XtensorBackend() : Backend({.name = "xtensor", .host_memory = false, .fallback = cpu()}) {
    const KernelOptions floats{.dtypes = {DType::float32}};
    add_portable_kernels(kernels());
    kernels().add<kernels::Add>(
        [](auto& k, auto& call) { store(operand(k, call, 0) + operand(k, call, 1), call); }, floats);
    kernels().add<kernels::Multiply>(
        [](auto& k, auto& call) { store(operand(k, call, 0) * operand(k, call, 1), call); }, floats);
    kernels().add<kernels::Exp>([](auto& k, auto& call) { store(xt::exp(operand(k, call, 0)), call); },
                                floats);
    kernels().add<kernels::Fill>(
        [](auto& k, auto& call) {
          store(Floats(Floats::shape_type(1, call.outputs[0].size()), static_cast<float>(k.value)), call);
        },
        floats);
    kernels().add<kernels::Sum>(
        [](auto& k, auto& call) {
          std::vector<std::size_t> axes;
          for (int axis = 0; axis < call.inputs[0].rank(); ++axis) {
            if (k.axes.contains(axis)) axes.push_back(axis);
          }
          const Floats x = load(call.inputs[0]);
          store(xt::sum(x, axes) / static_cast<float>(k.divisor), call);
        },
        floats);
  }

  void* allocate(std::size_t bytes) override {
    ++buffers;
    return new Buffer(bytes);
  }
  void release(void* buffer, std::size_t /*bytes*/) noexcept override {
    --buffers;
    delete static_cast<Buffer*>(buffer);
  }
  void upload(const void* from, const Tensor& to) override {
    std::memcpy(first(to), from, to.size() * size_of(to.dtype()));
  }
  void download(const Tensor& from, void* to) override {
    std::memcpy(to, first(from), from.size() * size_of(from.dtype()));
  }
  void copy(const Tensor& from, const Tensor& to) override {
    std::vector<const std::byte*> sources;
    for_each_element(from, [&](const std::byte* element) { sources.push_back(element); });
    for_each_element(to, [&, next = sources.begin()](std::byte* element) mutable {
      std::memcpy(element, *next++, size_of(to.dtype()));
    });
  }

  std::atomic<int> buffers{0};
};

TEST_CASE("a backend that forwards to xtensor gets views, gradients and fallbacks", "[backend]") {
  const auto backend = std::make_shared<XtensorBackend>();
  const Device device(backend);
  {
    const auto f = value_and_grad([](const Tensor& x, const Tensor& w) {
      return sum(exp(concat({transpose(x), flip(x, 0)}) * w + 0.5) * w);
    });
    const Tensor x = tensor({{0.1F, -0.2F}, {0.3F, 0.4F}});
    const Tensor w = tensor({2.F, -1.F});
    const auto expected = f(x, w);
    device.set_strict(true);
    const auto got = f(x.to(device), w.to(device));
    CHECK(got.gradient[0].device() == device);
    CHECK_FINE(difference(got.value, expected.value));
    CHECK_FINE(difference(got.gradient[0], expected.gradient[0]));
    CHECK_FINE(difference(got.gradient[1], expected.gradient[1]));

    device.set_strict(false);
    CHECK_FINE(difference(matmul(x.to(device), x.to(device)), matmul(x, x), exact));
    CHECK(device.stats().fallbacks == 1);
    CHECK(backend->buffers >= 3);
  }
  CHECK(backend->buffers == 0);
}

}  // namespace
}  // namespace reel::test
