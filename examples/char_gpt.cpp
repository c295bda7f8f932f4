// Trains a small transformer to predict the next character of a text, and then lets it write.

#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <reel/io/file.hpp>
#include <reel/io/onnx.hpp>
#include <reel/reel.hpp>

#include "plot.hpp"
#include "program.hpp"

namespace {

namespace nn = reel::nn;
using reel::Range;
using reel::Tensor;
using reel::io::FileError;

constexpr int context = 64;  // The most characters that the model sees at once.
constexpr int width = 96;
constexpr int batch_size = 16;

struct Flags {
  std::filesystem::path text = "/usr/share/games/fortunes/computers";
  std::filesystem::path plot;
  std::filesystem::path onnx;
  int steps = 1500;
  int sample = 200;
};

// A text as numbers, and the UTF-8 character that each stands for. The last tenth is held out.
struct Text {
  std::vector<std::string> alphabet;
  std::vector<int> train;
  std::vector<int> held_out;
};

Text read_text(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) throw FileError(path, "it is a folder; expected a text file");
  std::ifstream file(path, std::ios::binary);
  if (!file && path == Flags().text) throw FileError(path, "install the package fortunes, or pass --text");
  if (!file) throw FileError(path, "cannot open: " + std::generic_category().message(errno));
  std::string bytes;
  std::getline(file, bytes, '\0');
  if (!file.eof()) throw FileError(path, "it is not text in UTF-8 or a one-byte encoding");

  Text text;
  std::map<std::string, int> numbers;
  for (std::size_t at = 0; at < bytes.size();) {
    std::string character(1, bytes[at++]);
    while (at < bytes.size() && (character[0] & 0xC0) == 0xC0 && (bytes[at] & 0xC0) == 0x80)
      character += bytes[at++];
    const auto [entry, is_new] = numbers.emplace(character, static_cast<int>(numbers.size()));
    if (is_new) text.alphabet.push_back(character);
    text.train.push_back(entry->second);
  }
  const std::ptrdiff_t tenth = std::ssize(text.train) / 10;
  if (tenth <= context)
    throw FileError(
        path, "it is too short; expected at least " + std::to_string(10 * (context + 1)) + " characters");
  text.held_out.assign(text.train.end() - tenth, text.train.end());
  text.train.resize(text.train.size() - text.held_out.size());
  return text;
}

// The loss to beat: that of counting which character follows which, with a little for pairs never seen.
double bigram_loss(const Text& text) {
  constexpr double prior = 0.1;
  std::map<std::pair<int, int>, double> pairs;
  std::vector<double> totals(text.alphabet.size(), prior * static_cast<double>(text.alphabet.size()));
  for (std::size_t i = 1; i < text.train.size(); ++i) {
    ++pairs[{text.train[i - 1], text.train[i]}];
    ++totals[text.train[i - 1]];
  }
  double loss = 0;
  for (std::size_t i = 1; i < text.held_out.size(); ++i)
    loss -=
        std::log((pairs[{text.held_out[i - 1], text.held_out[i]}] + prior) / totals[text.held_out[i - 1]]);
  return loss / static_cast<double>(text.held_out.size() - 1);
}

nn::TransformerBlock block() {
  return {width,
          3,
          {.hidden = 4 * width,
           .dropout = 0,
           .activation = reel::Activation::gelu(),
           .norm_first = true,
           .causal = true}};
}

struct Gpt : nn::Module<Gpt> {
  nn::Embedding tokens;
  nn::Parameter positions{{context, width}, nn::init::normal(0.1)};
  nn::Sequential body;

  explicit Gpt(std::int64_t alphabet)
      : tokens(alphabet, width),
        body(block(), block(), block(), nn::LayerNorm(width), nn::Linear(width, alphabet)) {
    tokens.weight.initialize(nn::init::normal(0.1));
  }

  // From characters [batch, time] to the logits [batch, time, alphabet] of those that follow each.
  Tensor forward(const Tensor& x, nn::Mode mode) const {
    return body(tokens(x) + index(positions, {Range{.stop = x.shape(1)}}), mode);
  }

  void members(nn::Visitor& visit) override {
    visit("tokens", tokens);
    visit("positions", positions);
    visit("body", body);
  }
};

// The loss on the passages of `text` that begin at `starts`.
Tensor loss(const Gpt& model, const Tensor& text, const Tensor& starts, nn::Mode mode) {
  const Tensor places = expand_dims(starts, 1) + reel::arange(context);
  return nn::cross_entropy(model(gather(text, places), mode), gather(text, places + 1));
}

double held_out_loss(const Gpt& model, const Tensor& text) {
  const nn::Dataset starts(reel::arange(0, text.size() - context, context));
  double total = 0;
  for (const nn::Batch& batch : nn::Batches(starts, {.size = batch_size}))
    total += (loss(model, text, batch.x, nn::inference) * batch.x.size()).item<double>();
  return total / static_cast<double>(starts.size());
}

// Goes on from `passage`, drawing one character at a time. Dividing the logits favours the likelier ones.
void write(const Gpt& model, Tensor passage, const Text& text, int length) {
  for (int i = 0; i < length; ++i) {
    const Tensor next = multinomial(index(model(expand_dims(passage)), {0, -1}) / 0.7, 1);
    std::cout << text.alphabet.at(next.item<int>());
    passage = reel::concat({index(passage, {Range{.start = 1}}), next});
  }
  std::cout << '\n';
}

void run(const Flags& flags) {
  const Text text = read_text(flags.text);
  const Tensor train = reel::tensor(text.train);
  const Tensor held_out = reel::tensor(text.held_out);
  const Gpt model(std::ssize(text.alphabet));
  const nn::Schedule rate =
      nn::warm_up(flags.steps / 10, nn::cosine_decay(6e-3, flags.steps - flags.steps / 10));
  nn::AdamW adam(model.parameters(), {.learning_rate = rate, .beta2 = 0.99});

  example::Curve curve{"transformer"};
  for (int step = 1; step <= flags.steps; ++step) {
    const Tensor starts = reel::random_uniform_int({batch_size}, 0, train.size() - context);
    adam.minimize([&] { return loss(model, train, starts, nn::training); });
    if (step % 100 != 0 && step != flags.steps) continue;
    curve.add(step, held_out_loss(model, held_out));
    std::cout << "step " << step << ": held-out loss " << curve.y.back() << '\n' << std::flush;
  }

  if (!flags.onnx.empty()) reel::io::save_onnx(flags.onnx, model, expand_dims(slice(train, {0}, {context})));
  for (const Range opening : {Range{.stop = context}, Range{.start = -context}}) {
    std::cout << "--- a sample\n";
    write(model, index(held_out, {opening}), text, flags.sample);
  }
  const double bigram = bigram_loss(text);
  std::cout << "---\nbigram loss " << bigram << "\nmodel loss " << curve.y.back() << '\n';
  example::plot(flags.plot, "step", "held-out loss, nats a character",
                {curve, {"bigram", {0, curve.x.back()}, {bigram, bigram}}});
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return example::run(argc, argv, "Trains a small transformer on a text, a character at a time.",
                      {{"--text", &flags.text, "A text file"},
                       {"--steps", &flags.steps, "Training steps"},
                       {"--sample", &flags.sample, "The characters in each of two samples"},
                       {"--onnx", example::Output{&flags.onnx, ".onnx"}, "Where to write the trained model"},
                       {"--plot", example::Output{&flags.plot, ".svg"}, "Where to draw the held-out loss"}},
                      [&] { run(flags); });
}
