#include <reel/nn/batches.hpp>

#include <algorithm>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/default_float.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/distribution.hpp>
#include <reel/detail/fork_guard.hpp>
#include <reel/detail/generator_of.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/random.hpp>
#include <reel/precision.hpp>

#include "generator_scope.hpp"
#include "prefetcher.hpp"
#include "state_reader.hpp"

namespace reel {

void detail::Distribution::attach(nn::Batches& batches, std::shared_ptr<Peers> peers) {
  batches.pass_.reset();
  batches.peers_ = std::move(peers);
}

detail::Peers* detail::Distribution::peers(const nn::Batches& batches) noexcept {
  return batches.peers_.get();
}

namespace nn {
namespace {

using detail::fail;

Tensor moved(const Tensor& tensor, const Device& device) {
  return tensor.defined() ? tensor.to(device) : Tensor();
}

}  // namespace

/// What is left of a pass when it begins. The prefetcher's thread reads only its constants.
struct Batches::Pass {
  /// A stretch of the pass's order of samples.
  struct Share {
    std::int64_t first;
    std::int64_t count;
    bool counts;
  };

  Pass(const Batches& batches, Place from)
      : dataset(batches.dataset_),
        options(batches.options_),
        seed(batches.seed_),
        start(from),
        count(batches.batches_from(from.sample)),
        rank(batches.peers_ != nullptr ? batches.peers_->rank() : 0),
        ranks(batches.peers_ != nullptr ? batches.peers_->size() : 1) {
    if (options.shuffle) {
      Generator generator(seed, static_cast<std::uint64_t>(start.pass));
      order = random_permutation(dataset.size(), {.device = cpu(), .generator = &generator})
                  .to_vector<std::int64_t>();
    }
    if (options.prefetch == 0) return;
    const auto load_there = [this, device = default_device(), dtype = default_float(),
                             precision = current_precision()](std::int64_t i) {
      const DeviceScope scope(device);
      const FloatScope floats(dtype);
      const PrecisionScope products(precision);
      return load(i);
    };
    prefetcher = std::make_unique<Prefetcher>(load_there, count, options.prefetch);
  }

  Share share(std::int64_t i) const {
    const std::int64_t first = start.sample + i * options.size;
    const std::int64_t samples = std::min(options.size, dataset.size() - first);
    // A short batch is not cut into single samples, on which batch norm cannot train.
    const std::int64_t parts =
        std::clamp<std::int64_t>(samples < options.size ? samples / 2 : samples, 1, ranks);
    const std::int64_t part = rank % parts;
    const std::int64_t extra = samples % parts;
    return {first + part * (samples / parts) + std::min(part, extra),
            samples / parts + (part < extra ? 1 : 0), rank < parts};
  }

  Place place_after(std::int64_t i) const {
    return i + 1 < count ? Place{start.pass, start.sample + (i + 1) * options.size}
                         : Place{start.pass + 1, 0};
  }

  Batch load(std::int64_t i) const {
    const Share mine = share(i);
    std::vector<std::int64_t> indices(static_cast<std::size_t>(mine.count));
    std::iota(indices.begin(), indices.end(), mine.first);
    for (std::int64_t& sample : indices)
      sample = order.empty() ? sample : order[static_cast<std::size_t>(sample)];
    // The shuffle draws from the blocks of the same stream, and cannot reach beyond number 2^31.
    const auto words = RandomStream{seed, static_cast<std::uint64_t>(start.pass)}.block(
        ~static_cast<std::uint64_t>(mine.first));
    const GeneratorScope scope(Generator(std::uint64_t{words[0]} << 32U | words[1]));
    const Batch batch = dataset.fetch(indices);
    return {moved(batch.x, options.device), moved(batch.y, options.device)};
  }

  const Dataset dataset;
  const BatchOptions options;
  const std::uint64_t seed;
  const Place start;
  const std::int64_t count;
  const std::int64_t rank;
  const std::int64_t ranks;
  std::vector<std::int64_t> order;  // Empty unless it is shuffled.
  std::int64_t index = 0;
  std::unique_ptr<Prefetcher> prefetcher;
  /// A forked child lacks the prefetcher's thread. It abandons the prefetcher, and loads for itself.
  detail::ForkGuard fork_guard{
      this, {.in_child = [](void* pass) { std::ignore = static_cast<Pass*>(pass)->prefetcher.release(); }}};
};

Batches::Batches(Dataset dataset, const BatchOptions& options)
    : dataset_(std::move(dataset)), options_(options) {
  if (options.size < 1) fail("Batches", "size is ", options.size, "; expected 1 or more");
  if (options.prefetch < 0) fail("Batches", "prefetch is ", options.prefetch, "; expected 0 or more");
  options_.device = detail::device_or_default(options.device);
  seed_ = detail::generator_of(options).split().seed();
  options_.generator = nullptr;
}

Batches::Batches(Batches&& other) noexcept = default;

Batches& Batches::operator=(Batches&& other) noexcept = default;

Batches::~Batches() = default;

std::int64_t Batches::batches_from(std::int64_t sample) const noexcept {
  const std::int64_t left = dataset_.size() - sample;
  return left / options_.size + (!options_.drop_last && left % options_.size != 0 ? 1 : 0);
}

std::int64_t Batches::size() const noexcept { return batches_from(0); }

std::int64_t Batches::remaining() const noexcept { return batches_from(place_.sample); }

Batches::Iterator Batches::begin() {
  pass_.reset();
  if (place_.sample > 0 && (!continues_ || remaining() == 0)) place_ = {place_.pass + 1, 0};
  pass_ = std::make_unique<Pass>(*this, place_);
  continues_ = false;
  return Iterator(*this);
}

bool Batches::at_end() const noexcept { return pass_ == nullptr || pass_->index >= pass_->count; }

Batch Batches::fetch() {
  if (at_end()) fail("Batches", "the pass is over");
  const std::int64_t index = pass_->index;
  Batch batch = pass_->prefetcher ? pass_->prefetcher->take(index) : pass_->load(index);
  const Pass::Share share = pass_->share(index);
  weight_ = share.counts ? share.count : 0;
  place_ = pass_->place_after(index);
  return batch;
}

void Batches::advance() noexcept {
  if (at_end()) return;
  place_ = pass_->place_after(pass_->index++);
  if (at_end()) pass_.reset();
}

void Batches::seek(Place place) {
  if (place.pass < 0 || place.sample < 0 || (place.sample > 0 && place.sample >= dataset_.size()))
    fail("seek", "there is no sample ", place.sample, " of pass ", place.pass, " among ", dataset_.size());
  pass_.reset();
  place_ = place;
  continues_ = true;
}

NamedTensors Batches::state() const {
  return {{"samples", entry(dataset_.size())},
          {"seed", entry(seed_)},
          {"pass", entry(place_.pass)},
          {"sample", entry(place_.sample)}};
}

void Batches::load_state(const NamedTensors& state) {
  StateReader reader("the batches", state);
  if (const std::int64_t samples = reader.count("samples"); samples != dataset_.size())
    reader.refuse(detail::join({"it is for ", samples, " samples, but the dataset has ", dataset_.size()}));
  const std::uint64_t seed = reader.bits("seed");
  const Place place{reader.count("pass"), reader.count("sample")};
  reader.finish();
  seek(place);
  seed_ = seed;
}

}  // namespace nn
}  // namespace reel
