#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>

#include <reel/named_tensors.hpp>
#include <reel/nn/data.hpp>

namespace reel::detail {
class Peers;
struct Distribution;
}  // namespace reel::detail

namespace reel::nn {

/// How `Batches` cuts a dataset.
struct BatchOptions {
  /// The samples in a batch. If it is distributed, those of all ranks together.
  std::int64_t size = 32;
  /// Whether each pass takes the samples in a new random order.
  bool shuffle = false;
  /// Where the batches go. By default the thread's default device.
  Device device{};
  /// Whether a last batch that is not full is left out.
  bool drop_last = false;
  /// What seeds the shuffling and the loader, at construction. By default the thread's default generator.
  Generator* generator = nullptr;
  /// How many batches a background thread keeps ready on the device. With 0 there is no such thread.
  int prefetch = 0;
};

/// A dataset as a range of batches. The batches depend only on the seed and the place: while the loader runs,
/// the default generator is one for that batch alone. So prefetching and resuming change no random number.
class REEL_API Batches {
 public:
  /// Where it has got to.
  struct Place {
    /// The passes that are over.
    std::int64_t pass = 0;
    /// The samples that the next has given.
    std::int64_t sample = 0;

    /// Whether both are the same place.
    friend bool operator==(const Place&, const Place&) noexcept = default;
  };

  /// Fetches a batch when it is dereferenced, and throws what the loader threw. Each `begin()` outdates it.
  class Iterator {
   public:
    /// What it gives.
    using value_type = Batch;
    /// For the standard's range concepts.
    using difference_type = std::ptrdiff_t;

    /// The batch at this place.
    Batch operator*() const { return batches_->fetch(); }
    /// Goes to the next batch.
    Iterator& operator++() noexcept {
      batches_->advance();
      return *this;
    }
    /// The same.
    void operator++(int) noexcept { ++*this; }
    /// Whether the pass is over.
    bool operator==(std::default_sentinel_t /*end*/) const noexcept { return batches_->at_end(); }

   private:
    friend class Batches;
    explicit Iterator(Batches& batches) noexcept : batches_(&batches) {}

    Batches* batches_;
  };

  /// Takes a seed from the generator, and fetches nothing yet.
  explicit Batches(Dataset dataset, const BatchOptions& options = {});
  /// Takes over the place, and any pass that is under way.
  Batches(Batches&& other) noexcept;
  /// The same.
  Batches& operator=(Batches&& other) noexcept;
  /// Waits for a loader that is running in the background.
  ~Batches();

  /// Starts a new pass, or after `seek` or `load_state` goes on from that place.
  Iterator begin();
  /// The end of any pass.
  static std::default_sentinel_t end() noexcept { return {}; }

  /// What it was made with; the device is filled in.
  const BatchOptions& options() const noexcept { return options_; }
  /// The number of batches in a whole pass.
  std::int64_t size() const noexcept;
  /// The number of batches from `place()` to the end of its pass.
  std::int64_t remaining() const noexcept;
  /// The number of samples that the latest batch counts for. If it is distributed, that is this rank's share,
  /// and 0 where there were too few to go round and the rank was given a copy of another's.
  std::int64_t weight() const noexcept { return weight_; }

  /// The place after the latest batch.
  Place place() const noexcept { return place_; }
  /// Ends the pass, and makes the next start at `place`.
  void seek(Place place);

  /// The seed and the place.
  NamedTensors state() const;
  /// Takes up what `state` gave for a dataset of the same size. The batch size may differ.
  void load_state(const NamedTensors& state);

 private:
  friend struct detail::Distribution;
  struct Pass;

  std::int64_t batches_from(std::int64_t sample) const noexcept;
  Batch fetch();
  void advance() noexcept;
  bool at_end() const noexcept;

  Dataset dataset_;
  BatchOptions options_;
  std::uint64_t seed_ = 0;
  Place place_;
  bool continues_ = false;
  std::int64_t weight_ = 0;
  std::shared_ptr<detail::Peers> peers_;
  std::unique_ptr<Pass> pass_;
};

}  // namespace reel::nn
