// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// Between them, the two fixtures hold every kind of entry of checkpoint format 1, the state of every layer,
// and what every optimizer keeps. Each must open whole: what is saved after loading it has all that it had.

#include <cstdint>
#include <string>

#include <reel/io.hpp>

#include "areas.hpp"

namespace compat {
namespace {

/// Every layer that has a state.
struct Menagerie : nn::Module<Menagerie> {
  nn::Embedding embedding{4, 2};
  nn::Sequential chain{nn::Conv1d(2, 2, 1),
                       nn::DepthwiseConv1d(2, 1),
                       nn::SeparableConv1d(2, 2, 1),
                       nn::ConvTranspose1d(2, 2, 1),
                       nn::BatchNorm(2),
                       nn::GroupNorm(1, 2),
                       nn::RmsNorm(2),
                       nn::Prelu(2),
                       nn::TransformerBlock(2, 1, {.hidden = 2})};
  nn::Lstm lstm{2, 1, {.layers = 2, .bidirectional = true}};
  nn::Gru gru{2, 2};
  nn::Rnn rnn{2, 1};
  nn::MultiHeadAttention cross{2, 1, {.key_width = 1, .value_width = 1}};

  Tensor forward(const Tensor& tokens, nn::Mode mode) const {
    const Tensor x = gru(lstm(chain(embedding(tokens), mode)).y).y;
    const Tensor memory = rnn(x).y;
    return mean(cross(x, memory, memory), 1);
  }
  void members(nn::Visitor& visit) override {
    visit("embedding", embedding);
    visit("chain", chain);
    visit("lstm", lstm);
    visit("gru", gru);
    visit("rnn", rnn);
    visit("cross", cross);
  }
};

nn::Dataset token_rows() { return nn::Dataset(reshape(reel::arange(18) % 4, {6, 3}), reel::arange(6) % 2); }

bool holds_all_of(const reel::NamedTensors& state, const fs::path& fixture) {
  bool whole = true;
  for (const auto& [name, stored] : reel::io::load(fixture)) {
    const auto found = state.find(name);
    // Seeds have more bits than a double.
    if (found != state.end() && found->second.dtype() == stored.dtype() &&
        found->second.shape() == stored.shape() &&
        found->second.to_vector<double>() == stored.to_vector<double>() &&
        found->second.to_vector<std::int64_t>() == stored.to_vector<std::int64_t>())
      continue;
    std::cerr << fixture << " has lost " << name << '\n';
    whole = false;
  }
  return whole;
}

/// Keeps the state that `fit` starts from.
struct Opening : nn::Callback {
  reel::NamedTensors state;
  void on_start(nn::TrainingRun& run) override { state = run.state(); }
};

/// The fixture is this run, cancelled after the first step of its second epoch.
void checkpoint_of_fit(const fs::path& fixture, const fs::path& folder) {
  Menagerie model;
  nn::Adam optimizer(model.chain.parameters(), {.amsgrad = true});
  optimizer.add_group(model.embedding.parameters(), nn::update_rule(nn::SgdOptions{.momentum = 0.9}));
  optimizer.add_group(model.lstm.parameters(), nn::update_rule(nn::AdagradOptions{}));
  optimizer.add_group(model.gru.parameters(), nn::update_rule(nn::AdadeltaOptions{}));
  optimizer.add_group(model.rnn.parameters(),
                      nn::update_rule(nn::RmsPropOptions{.momentum = 0.5, .centered = true}));
  optimizer.add_group(model.cross.parameters(), nn::update_rule(nn::AdamaxOptions{}));
  nn::Batches batches(token_rows(), {.size = 2, .shuffle = true});
  nn::Batches validation(token_rows());

  fs::copy_file(fixture, folder / "resumed");
  Opening opening;
  const nn::FitResult result =
      nn::fit(model, optimizer, batches, nn::cross_entropy,
              {.epochs = 2,
               .metrics = {{"accuracy", nn::accuracy}},
               .validation = &validation,
               .callbacks = {reel::io::Checkpoints(folder / "resumed"), opening, nn::EarlyStopping()}});
  EXPECT(holds_all_of(opening.state, fixture) && has(opening.state.at("fit/step"), {4}));
  EXPECT(result.steps == 6 && result.history.size() == 2);
}

/// The fixture is three batches of a loop with these parts, after `set_learning_rate(0.25)`.
void checkpoint_of_loop(const fs::path& fixture, const fs::path& folder) {
  nn::Linear model(3, 2);
  const reel::Variable temperature(tensor(1.F));
  nn::AdamW first(model.parameters(), {}, {.accumulate = 2});
  nn::Sgd second({temperature});
  nn::Batches batches(token_rows(), {.size = 1, .shuffle = true});
  reel::NamedTensors extra;
  const nn::TrainingParts parts{&model, {&first, &second}, &batches, &extra};
  reel::io::load_checkpoint(fixture, parts);
  EXPECT(holds_all_of(nn::training_state(parts), fixture));
  EXPECT(first.accumulated() == 1 && first.learning_rate() == 0.25 && batches.place().sample == 3 &&
         has(extra.at("note"), {7}));

  reel::io::Safetensors file = reel::io::load_safetensors(fixture);
  EXPECT(file.metadata.at("reel.checkpoint") == "1");
  reel::io::save_safetensors(folder / "future", file.tensors, {{"reel.checkpoint", "1000"}});
  std::string refusal;
  try {
    reel::io::load_checkpoint(folder / "future", parts);
  } catch (const reel::io::FileError& error) {
    refusal = error.what();
  }
  EXPECT(mentions(refusal, "version 1000"));
}

}  // namespace

void open_checkpoints(const fs::path& fixtures, const fs::path& folder) {
  checkpoint_of_fit(fixtures / "fit_v1.safetensors", folder);
  checkpoint_of_loop(fixtures / "loop_v1.safetensors", folder);
}

}  // namespace compat
