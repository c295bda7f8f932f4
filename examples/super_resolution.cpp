// Enlarges pictures of clothing twofold, from 14 to 28 pixels, more faithfully than bilinear resizing does.

#include <cmath>
#include <filesystem>
#include <iostream>
#include <string>

#include <reel/io/idx.hpp>
#include <reel/io/image.hpp>
#include <reel/io/progress_bar.hpp>
#include <reel/reel.hpp>

#include "program.hpp"

namespace {

namespace io = reel::io;
namespace nn = reel::nn;
using reel::Tensor;

struct Flags {
  std::filesystem::path data = "/usr/share/datasets/fashion-mnist";
  std::filesystem::path picture = "super-resolution.png";
  int steps = 1500;
};

// Each image is its own target, and the input is that image at half the size.
nn::Dataset load(const std::filesystem::path& folder, io::Split split) {
  const Tensor images = io::load_mnist(folder, split).images;
  if (images.size() == 0) throw io::FileError(folder, "a part of the data holds no images");
  return nn::Dataset(images).map([](const nn::Batch& batch) {
    const Tensor truth = cast(batch.x, reel::DType::float32) / 255;
    return nn::Batch{avg_pool2d(truth, 2), truth};
  });
}

Tensor nearest(const Tensor& x) { return resize_nearest(x, {28, 28}); }
Tensor bilinear(const Tensor& x) { return resize_bilinear(x, {28, 28}, {.half_pixel_centers = true}); }

nn::Sequential block(int in, int out) {
  return nn::Sequential(nn::Conv2d(in, out, 3, {.padding = 1, .bias = false}), nn::BatchNorm(out),
                        nn::Relu());
}

struct Upscaler : nn::Module<Upscaler> {
  nn::Sequential features{block(1, 32), block(32, 32), block(32, 16), nn::Upsample(2), block(16, 16)};
  nn::Conv2d detail{16, 1, 3, {.padding = 1}};

  // It adds detail to the plainly enlarged image, and starts with none.
  Upscaler() {
    detail.weight.initialize(nn::init::constant(0));
    detail.bias.initialize(nn::init::constant(0));
  }

  Tensor forward(const Tensor& x, nn::Mode mode) const {
    return clip(nearest(x) + detail(features(x, mode)), 0, 1);
  }

  void members(nn::Visitor& visit) override {
    visit("features", features);
    visit("detail", detail);
  }
};

void train(Upscaler& model, const nn::Dataset& data, int steps) {
  nn::Adam adam(model.parameters(), {.learning_rate = nn::cosine_decay(5e-3, steps)});
  nn::Batches batches(data, {.size = 32, .shuffle = true});
  nn::fit(model, adam, batches, nn::mean_squared_error,
          {.steps = steps, .callbacks = {io::ProgressLog({.unit = "images"})}});
}

// The peak signal-to-noise ratio in decibels, from the mean squared error of all pixels.
double psnr(const auto& model, const nn::Dataset& data) {
  return -10 *
         std::log10(nn::evaluate(model, nn::Batches(data, {.size = 100}), nn::mean_squared_error).at("loss"));
}

// One row each for the input, bilinear resizing, the model and the truth, at three times the size.
Tensor contact_sheet(const Upscaler& model, const nn::Batch& batch) {
  const Tensor rows = reel::stack({nearest(batch.x), bilinear(batch.x), model(batch.x), batch.y});
  const Tensor framed = pad(rows, {{}, {}, {1, 1}, {1, 1}, {}});
  const Tensor sheet = reshape(swapaxes(framed, 1, 2), {4 * 30, -1, 1});
  return resize_nearest(sheet, {3 * sheet.shape(0), 3 * sheet.shape(1)});
}

void run(const Flags& flags) {
  const nn::Dataset train_set = load(flags.data, io::Split::train);
  const nn::Dataset test_set = load(flags.data, io::Split::test);
  Upscaler model;
  train(model, train_set, flags.steps);

  std::cout << "bilinear PSNR " << psnr(nn::Sequential(bilinear), test_set) << " dB\n";
  std::cout << "model PSNR " << psnr(model, test_set) << " dB\n";
  if (!flags.picture.empty())
    io::save_image(flags.picture, contact_sheet(model, *nn::Batches(test_set, {.size = 8}).begin()));
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return example::run(argc, argv, "Trains a network to enlarge Fashion-MNIST images twofold.",
                      {{"--data", &flags.data, "The folder with the four IDX files, plain or gzipped"},
                       {"--steps", &flags.steps, "Training steps"},
                       {"--picture", example::Output{&flags.picture, ".png"},
                        "Where to show input, bilinear, result and truth"}},
                      [&] { run(flags); });
}
