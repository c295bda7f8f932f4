// A plug-in as a user would write it. It keeps its model in a static variable until it is unloaded.

#include "plugin.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <string_view>

#include <reel/backend.hpp>
#include <reel/grad_config.hpp>
#include <reel/reel.hpp>

namespace nn = reel::nn;
using reel::Tensor;

// Outside the unnamed namespace, so that its templates have one name in all copies of the plug-in.
struct Amplify {
  static constexpr std::string_view name = "amplify";
  static reel::TensorSpec infer(reel::Inputs inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
};

namespace {

float gain = 0;

Tensor amplify(const Tensor& x) { return reel::run(Amplify{}, x); }

struct Registration {
  Registration() {
    reel::cpu().backend().kernels().add<Amplify>([](const Amplify&, const reel::KernelCall& call) {
      std::transform(call.input<float>(0), call.input<float>(0) + call.inputs[0].size(), call.output<float>(),
                     [](float x) { return gain * x; });
    });
    reel::register_gradient<Amplify>({{reel::save::nothing, [](auto& g) { return g.dy() * gain; }}});
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    reel::unregister_kernel<Amplify>();
    reel::cpu().trim_memory();  // In case Reel stays.
  }
};

struct Learner {
  reel::Device device = reel::default_device();
  // Large enough for several threads, and for memory that is mapped.
  Tensor x = reel::random_normal({512, 128});
  nn::Sequential model{nn::Linear(128, 16), amplify, nn::Dropout(0.1), nn::Linear(16, 1)};
  nn::Adam adam{model.parameters()};
};

std::optional<Registration> registration;
std::optional<Learner> learner;

template <class F>
const char* reason_of_failure(const F& f) {
  static std::array<char, 256> reason;
  try {
    f();
    return nullptr;
  } catch (const std::exception& error) {
    reason = {};
    std::string_view(error.what()).copy(reason.data(), reason.size() - 1);
    return reason.data();
  }
}

}  // namespace

const char* plugin_start(const char* device, int factor) {
  return reason_of_failure([&] {
    gain = static_cast<float>(factor);
    // Copies with an odd factor meet their kernels in another order, and so number them differently.
    if (factor % 2 == 1) reel::grad([](const Tensor& x) { return x; })(reel::ones({}));
    registration.emplace();
    const reel::DeviceScope scope(reel::open_device(device));
    reel::seed(static_cast<std::uint64_t>(factor));
    learner.emplace();
  });
}

const char* plugin_step(float* loss) {
  return reason_of_failure([&] {
    if (!learner) throw std::logic_error("the plug-in has not started");
    Learner& own = *learner;
    const reel::DeviceScope scope(own.device);
    *loss = own.adam.minimize([&] { return mean(square(own.model(own.x, nn::training))); }).item<float>();
    const auto [y, slope] = reel::value_and_grad(amplify)(reel::ones({}));
    if (y.item<float>() != gain || slope.item<float>() != gain)
      throw std::logic_error("the kernel or its gradient is another plug-in's");
  });
}

const char* plugin_stop() {
  return reason_of_failure([] { learner.reset(); });
}
