#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <vector>

#include <reel/generator.hpp>
#include <reel/tensor.hpp>

namespace reel::nn {

/// Some samples, stacked along the first axis.
struct Batch {
  /// The inputs.
  Tensor x{};
  /// The labels or targets; undefined if there are none.
  Tensor y{};
};

/// Numbered samples that can be fetched in any order. A cheap handle.
class Dataset {
 public:
  /// Gives the samples with these numbers, in this order.
  using Loader = std::function<Batch(std::span<const std::int64_t> indices)>;

  /// The slices of `x`, and of `y` unless it is undefined, along their first axis.
  explicit Dataset(const Tensor& x, const Tensor& y = {});
  /// `size` samples that `loader` fetches.
  Dataset(std::int64_t size, Loader loader);

  /// The number of samples.
  std::int64_t size() const noexcept { return size_; }
  /// The samples with these numbers.
  Batch fetch(std::span<const std::int64_t> indices) const;

  /// The first `count` samples, or all if there are fewer.
  Dataset take(std::int64_t count) const;
  /// The same samples, with `f` applied to each batch as it is fetched.
  Dataset map(std::function<Batch(Batch)> f) const;

 private:
  std::int64_t size_;
  Loader loader_;
};

/// How `Batches` cuts a dataset.
struct BatchOptions {
  /// The samples in a batch.
  std::int64_t size = 32;
  /// Whether each pass takes the samples in a new random order.
  bool shuffle = false;
  /// Where the batches go. By default the thread's default device.
  Device device{};
  /// Whether a last batch that is not full is left out.
  bool drop_last = false;
  /// What seeds the shuffling, at construction. By default the thread's default generator.
  Generator* generator = nullptr;
};

/// A dataset as a range of batches. Each `begin()` starts a new pass.
class Batches {
 public:
  /// Fetches a batch when it is dereferenced.
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    Batch operator*() const { return batches_->fetch(index_); }
    Iterator& operator++() noexcept {
      ++index_;
      return *this;
    }
    void operator++(int) noexcept { ++index_; }
    bool operator==(std::default_sentinel_t /*end*/) const noexcept { return index_ >= batches_->size(); }

   private:
    friend class Batches;
    explicit Iterator(const Batches& batches) noexcept : batches_(&batches) {}

    const Batches* batches_;
    std::int64_t index_ = 0;
  };

  explicit Batches(Dataset dataset, const BatchOptions& options = {});

  /// The number of batches in a pass.
  std::int64_t size() const noexcept { return count_; }
  /// Starts a pass.
  Iterator begin();
  /// The end of any pass.
  static std::default_sentinel_t end() noexcept { return {}; }

 private:
  Batch fetch(std::int64_t index) const;

  Dataset dataset_;
  std::int64_t batch_size_;
  std::int64_t count_ = 0;
  bool shuffle_;
  Device device_;
  Generator generator_;
  std::vector<std::int64_t> order_;
};

}  // namespace reel::nn
