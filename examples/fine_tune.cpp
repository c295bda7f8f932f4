// Teaches an image classifier from an ONNX file the classes of a folder, and writes it out as ONNX again.

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>
#include <utility>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "program.hpp"

namespace {

namespace io = reel::io;
namespace nn = reel::nn;
using reel::Tensor;

struct Flags {
  std::filesystem::path model;
  std::filesystem::path folder;
  std::filesystem::path save;
  std::string features;
  bool all = false;
  int size = 224;
  int epochs = 3;
  int batch_size = 32;
};

// The network up to its features, and a new last layer.
struct Classifier : nn::Module<Classifier> {
  io::OnnxModel body;
  nn::Linear head;
  bool trains_body;

  Classifier(io::OnnxModel features, const Tensor& example, std::int64_t classes, bool all)
      : body(std::move(features)), head(body(example).size(), classes), trains_body(all) {
    body.set_trainable(all);
  }

  Tensor forward(const Tensor& x, nn::Mode mode) const {
    return head(flatten(body(x, trains_body ? mode : nn::inference), 1));
  }

  void members(nn::Visitor& visit) override {
    visit("body", body);
    visit("head", head);
  }
};

// As torchvision prepares images for ImageNet: the shorter side is resized to 256 for a crop of 224, and each
// channel is normalized. For training the crop lies anywhere, and is mirrored half of the time.
Tensor prepare(const std::filesystem::path& file, std::int64_t size, bool augment) {
  const reel::DeviceScope scope(reel::cpu());
  Tensor image = io::load_image(file, {.channels = 3, .as_float = true});
  const std::int64_t side = size * 256 / 224;
  const std::int64_t shorter = std::min(image.shape(0), image.shape(1));
  image = resize(image, {image.shape(0) * side / shorter, image.shape(1) * side / shorter});
  const auto draw = [](std::int64_t count) {
    return reel::random_uniform_int({}, 0, count).item<std::int64_t>();
  };
  const auto start = [&](int axis) {
    return augment ? draw(image.shape(axis) - size + 1) : (image.shape(axis) - size) / 2;
  };
  image = slice(image, {start(0), start(1)}, {size, size});
  if (augment && draw(2) == 1) image = flip_left_right(image);
  return moveaxis((image - reel::tensor({0.485F, 0.456F, 0.406F})) / reel::tensor({0.229F, 0.224F, 0.225F}),
                  -1, 0);
}

// Every fifth image is held out.
nn::Dataset part_of(const io::ImageFolder& folder, std::int64_t size, bool training) {
  std::vector<std::int64_t> chosen;
  for (std::int64_t i = 0; i < std::ssize(folder.files); ++i) {
    if ((i % 5 != 4) == training) chosen.push_back(i);
  }
  const auto load = [&folder, size, training](std::int64_t i) {
    return nn::Sample{prepare(folder.files[i], size, training),
                      reel::tensor(folder.labels[i], {.device = reel::cpu()})};
  };
  return nn::Dataset::from_samples(std::ssize(folder.files), load).select(chosen);
}

// Without a name, the features are the last value before the model's output.
io::OnnxModel load_body(const Flags& flags) {
  if (!flags.features.empty()) return io::load_onnx(flags.model, {.outputs = {flags.features}});
  const std::vector<std::string> values = io::load_onnx(flags.model, {.device = reel::cpu()}).values();
  if (values.size() < 2) throw io::FileError(flags.model, "it has no layer before its last");
  std::cout << "the features are '" << values[values.size() - 2] << "'; --features names others\n";
  return io::load_onnx(flags.model, {.outputs = {values[values.size() - 2]}});
}

void fine_tune(const Flags& flags) {
  const io::ImageFolder folder = io::load_image_folder(flags.folder);
  if (folder.files.size() < 5) throw io::FileError(flags.folder, "it has fewer than 5 images");
  const Tensor example = reel::zeros({1, 3, flags.size, flags.size});
  Classifier model(load_body(flags), example, std::ssize(folder.classes), flags.all);

  nn::Batches batches(part_of(folder, flags.size, true),
                      {.size = flags.batch_size, .shuffle = true, .prefetch = 1});
  // Weights that are trained already take smaller steps than a head alone.
  const nn::Schedule rate = nn::cosine_decay(flags.all ? 3e-4 : 1e-2, flags.epochs * batches.size());
  nn::Adam adam(flags.all ? model.parameters() : model.head.parameters(), {.learning_rate = rate});
  nn::fit(model, adam, batches, nn::cross_entropy,
          {.epochs = flags.epochs, .callbacks = {io::ProgressLog({.unit = "images"})}});

  nn::Batches held_out(part_of(folder, flags.size, false), {.size = flags.batch_size});
  const nn::Scores scores = nn::evaluate(model, held_out, nn::cross_entropy, {{"accuracy", nn::accuracy}});
  std::cout << "held-out accuracy " << std::fixed << std::setprecision(4) << scores.at("accuracy") << '\n';

  std::string classes;
  for (const std::string& name : folder.classes) classes += name + "\n";
  if (!flags.save.empty())
    io::save_onnx(flags.save, model, example,
                  {.inputs = {"images"}, .outputs = {"logits"}, .metadata = {{"classes", classes}}});
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return example::run(
      argc, argv, "Fine-tunes an ONNX image classifier on a folder of labelled images.",
      {{"model", &flags.model, "A classifier of [batch, 3, size, size], with a free batch size", true},
       {"folder", &flags.folder, "A folder of PNG or JPEG images for each class", true},
       {"--save", example::Output{&flags.save, ".onnx"}, "Where to write the new classifier"},
       {"--features", &flags.features, "The value that the new head takes; `inspect` lists them"},
       {"--all", &flags.all, "Train the whole network, and not only the head"},
       {"--size", &flags.size, "The height and width that the model takes"},
       {"--epochs", &flags.epochs, "Passes over the images"},
       {"--batch-size", &flags.batch_size, "The images in a step"}},
      [&] { fine_tune(flags); });
}
