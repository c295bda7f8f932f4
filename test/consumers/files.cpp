// Uses reel-io and each library under it, has it recognize layers and a backend that were made here, and
// catches an exception of the core that has passed through it.

#include <memory>

#include <reel/backend.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

namespace {

class Idle final : public reel::Backend {
 public:
  Idle() : Backend({.name = "idle"}) {}
  void copy(const reel::Tensor& /*from*/, const reel::Tensor& /*to*/) override {}
};

}  // namespace

int main() {
  if (!reel::vulkan_pipeline_cache(reel::Device(std::make_shared<Idle>())).empty()) return 1;
  const reel::Tensor image = reel::full({8, 8, 3}, 128, {reel::DType::uint8});
  for (const char* name : {"image.png", "image.jpg"}) {
    reel::io::save_image(name, image);
    if (reel::io::load_image(name).shape() != image.shape()) return 1;
  }
  const reel::nn::Sequential model(reel::nn::Linear(2, 3), reel::nn::Relu(), reel::nn::Linear(3, 1));
  reel::io::save_tfjs("model.json", model, reel::ones({1, 2}));
  if (model.holds<reel::nn::Tanh>(1)) return 1;
  try {
    reel::io::save_image("image.png", reel::Tensor());
  } catch (const reel::InvalidArgument&) {
    return 0;
  }
  return 1;
}
