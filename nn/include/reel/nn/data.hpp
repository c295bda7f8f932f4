#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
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

/// One sample: a `Batch` without its first axis.
struct Sample {
  /// The input.
  Tensor x{};
  /// The label or target; undefined if there is none.
  Tensor y{};
};

/// How `Dataset::split` deals the samples out.
struct SplitOptions {
  /// Whether at random. If not, the first part is the first samples.
  bool shuffle = true;
  /// By default the thread's default generator.
  Generator* generator = nullptr;
};

/// Numbered samples that can be fetched in any order. A cheap handle.
class REEL_API Dataset {
 public:
  /// Gives the samples with these numbers, in this order.
  using Loader = std::function<Batch(std::span<const std::int64_t> indices)>;

  /// The slices of `x`, and of `y` unless it is undefined, along their first axis.
  explicit Dataset(const Tensor& x, const Tensor& y = {});
  /// `size` samples that `loader` fetches.
  Dataset(std::int64_t size, Loader loader);
  /// `size` samples of one shape that `load` fetches one at a time.
  static Dataset from_samples(std::int64_t size, std::function<Sample(std::int64_t index)> load);

  /// The number of samples.
  std::int64_t size() const noexcept { return size_; }
  /// The samples with these numbers.
  Batch fetch(std::span<const std::int64_t> indices) const;

  /// The first `count` samples, or all if there are fewer.
  Dataset take(std::int64_t count) const;
  /// The samples that `take(count)` leaves.
  Dataset skip(std::int64_t count) const;
  /// The samples with these numbers, which may repeat.
  Dataset select(std::vector<std::int64_t> indices) const;
  /// Two parts, of which the first has `fraction` of the samples, to the nearest whole number.
  std::pair<Dataset, Dataset> split(double fraction, const SplitOptions& options = {}) const;
  /// The same samples, with `f` applied to each batch as it is fetched.
  Dataset map(std::function<Batch(Batch)> f) const;

 private:
  void check_indices(std::span<const std::int64_t> indices) const;

  std::int64_t size_;
  Loader loader_;
};

}  // namespace reel::nn
