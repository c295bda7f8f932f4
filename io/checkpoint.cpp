#include <reel/io/checkpoint.hpp>

#include <string>
#include <system_error>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/distribution.hpp>
#include <reel/io/safetensors.hpp>

#include "checksum.hpp"
#include "formats.hpp"
#include "reading.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;
using detail::Distribution;
using detail::Peers;

// docs/checkpoints.md describes the format. Whatever an older reader would misread takes a new version.
constexpr const char* version_key = "reel.checkpoint";
constexpr const char* checkpoint_version = "1";

bool has_the_file(const Peers* peers) { return peers == nullptr || peers->rank() == 0; }

void write(const fs::path& path, const NamedTensors& state) {
  save_safetensors(path, state, {{version_key, checkpoint_version}, {checksum_key, ""}});
}

NamedTensors read(const InputFile& input) {
  const fs::path& path = input.path();
  Contents file = read_safetensors(input, {.device = cpu()});
  const auto found = file.metadata.find(version_key);
  if (found == file.metadata.end() || file.tensors.empty())
    refuse(path, "it holds tensors, but is not a checkpoint; weights alone go to load_state");
  if (found->second != checkpoint_version)
    refuse(path, "it is a checkpoint of version ", found->second, ", and this Reel reads version ",
           checkpoint_version);
  // Release 1.0 stored none.
  const auto checksum = file.metadata.find(checksum_key);
  if (checksum != file.metadata.end() && checksum->second != checksum_of(file.tensors))
    refuse(path, "the checkpoint is corrupt: its checksum is wrong");
  return std::move(file.tensors);
}

/// Only a name that is known to be free counts as that; any other trouble is for `read` to name.
bool is_absent(const fs::path& path) {
  std::error_code error;
  return fs::status(path, error).type() == fs::file_type::not_found;
}

/// Calls `load` with the state that the rank with the file has, unless that is empty.
template <class Load>
bool share_and_load(const fs::path& path, NamedTensors state, Peers* peers, const Load& load) {
  if (peers != nullptr) state = peers->share(state);
  if (state.empty()) return false;
  try {
    load(state);
  } catch (const InvalidArgument& error) {
    refuse(path, "the checkpoint is of another kind of run: ", error.what());
  }
  return true;
}

/// Calls `load` with the state in the file, unless it is `optional` and absent.
template <class Load>
bool restore(const fs::path& path, Peers* peers, bool optional, const Load& load) {
  const bool reads = has_the_file(peers) && !(optional && is_absent(path));
  return share_and_load(path, reads ? read(InputFile(path)) : NamedTensors(), peers, load);
}

bool restore(const fs::path& path, const nn::TrainingParts& parts, bool optional) {
  return restore(path, Distribution::peers(parts), optional,
                 [&](const NamedTensors& state) { nn::load_training_state(parts, state); });
}

}  // namespace

void save_checkpoint(const fs::path& path, const nn::TrainingParts& parts) {
  const NamedTensors state = nn::training_state(parts);
  if (has_the_file(Distribution::peers(parts))) write(path, state);
}

void load_checkpoint(const fs::path& path, const nn::TrainingParts& parts) { restore(path, parts, false); }

void load_checkpoint(std::span<const std::byte> bytes, const nn::TrainingParts& parts) {
  const InputFile file(bytes);
  Peers* peers = Distribution::peers(parts);
  share_and_load(file.path(), has_the_file(peers) ? read(file) : NamedTensors(), peers,
                 [&](const NamedTensors& state) { nn::load_training_state(parts, state); });
}

bool resume_from(const fs::path& path, const nn::TrainingParts& parts) { return restore(path, parts, true); }

Checkpoints::Checkpoints(fs::path path, const CheckpointOptions& options)
    : path_(std::move(path)), options_(options) {
  if (options.every < 0) detail::fail("Checkpoints", "every is ", options.every, "; expected 0 or more");
}

void Checkpoints::on_resume(nn::TrainingRun& run) {
  if (run.rank() == 0) check_writable(path_);
  if (options_.resume) {
    restore(path_, Distribution::peers(run.optimizer()), true,
            [&](const NamedTensors& state) { run.load_state(state); });
  }
  saved_step_ = run.step();
}

void Checkpoints::on_settled(nn::TrainingRun& run) {
  const bool due = options_.every > 0 && run.step() / options_.every != saved_step_ / options_.every;
  if (run.rank() != 0 || !(due || run.epoch_step() == 0 || run.ending() != nn::Ending::finished)) return;
  write(path_, run.state());
  saved_step_ = run.step();
}

}  // namespace reel::io
