#include <reel/nn/data.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/view.hpp>

namespace reel::nn {
namespace {

using detail::fail;

std::int64_t sample_count(const Tensor& x, const Tensor& y) {
  if (x.rank() == 0) fail("Dataset", "x is a scalar; expected the samples along its first axis");
  if (y.defined() && (y.rank() == 0 || y.shape()[0] != x.shape()[0])) {
    fail("Dataset", "x has shape ", x.shape(), " and y has shape ", y.shape(),
         "; expected the same number of samples");
  }
  return x.shape()[0];
}

Tensor pick(const Tensor& samples, std::span<const std::int64_t> indices) {
  return samples.defined() ? gather(samples, tensor(indices, {.device = samples.device()})) : Tensor();
}

std::string describe(const Tensor& part) {
  return part.defined() ? detail::join({part.dtype(), " ", part.shape()}) : "undefined";
}

/// The `x` or the `y` of the samples with these numbers, as one tensor.
Tensor stacked(const char* name, const std::vector<Tensor>& parts, std::span<const std::int64_t> indices) {
  const Tensor& first = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Tensor& part = parts[i];
    if (part.defined() ? first.defined() && part.shape() == first.shape() && part.dtype() == first.dtype()
                       : !first.defined())
      continue;
    fail("Dataset", name, " of sample ", indices[i], " is ", describe(part), ", but that of sample ",
         indices[0], " is ", describe(first));
  }
  return first.defined() ? stack(parts) : Tensor();
}

void check_count(const char* op, std::int64_t count) {
  if (count < 0) fail(op, "count is ", count, "; expected 0 or more");
}

}  // namespace

// Dense, or every fetch would copy the whole.
Dataset::Dataset(const Tensor& x, const Tensor& y)
    : Dataset(sample_count(x, y), [x = contiguous(x), y = y.defined() ? contiguous(y) : y](
                                      std::span<const std::int64_t> indices) {
        return Batch{pick(x, indices), pick(y, indices)};
      }) {}

Dataset::Dataset(std::int64_t size, Loader loader) : size_(size) {
  if (size < 0) fail("Dataset", "size is ", size, "; expected 0 or more");
  if (!loader) fail("Dataset", "the loader is empty");
  // Copies of the dataset share the loader, with whatever it has captured or cached.
  loader_ = [shared = std::make_shared<Loader>(std::move(loader))](std::span<const std::int64_t> indices) {
    return (*shared)(indices);
  };
}

Dataset Dataset::from_samples(std::int64_t size, std::function<Sample(std::int64_t)> load) {
  if (!load) fail("Dataset", "the loader is empty");
  return {size, [load = std::move(load)](std::span<const std::int64_t> indices) {
            if (indices.empty()) fail("Dataset", "a batch of no samples has no shape");
            std::vector<Tensor> xs;
            std::vector<Tensor> ys;
            for (const std::int64_t index : indices) {
              Sample sample = load(index);
              xs.push_back(std::move(sample.x));
              ys.push_back(std::move(sample.y));
            }
            return Batch{stacked("x", xs, indices), stacked("y", ys, indices)};
          }};
}

void Dataset::check_indices(std::span<const std::int64_t> indices) const {
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= size_) fail("Dataset", "there is no sample ", index, " among its ", size_);
  }
}

Batch Dataset::fetch(std::span<const std::int64_t> indices) const {
  check_indices(indices);
  return loader_(indices);
}

Dataset Dataset::take(std::int64_t count) const {
  check_count("take", count);
  return {std::min(count, size_), loader_};
}

Dataset Dataset::skip(std::int64_t count) const {
  check_count("skip", count);
  return {size_ - std::min(count, size_), [loader = loader_, count](std::span<const std::int64_t> indices) {
            std::vector<std::int64_t> shifted(indices.begin(), indices.end());
            for (std::int64_t& index : shifted) index += count;
            return loader(shifted);
          }};
}

Dataset Dataset::select(std::vector<std::int64_t> indices) const {
  check_indices(indices);
  const auto table = std::make_shared<const std::vector<std::int64_t>>(std::move(indices));
  return {std::ssize(*table), [loader = loader_, table](std::span<const std::int64_t> wanted) {
            std::vector<std::int64_t> chosen(wanted.begin(), wanted.end());
            for (std::int64_t& index : chosen) index = (*table)[static_cast<std::size_t>(index)];
            return loader(chosen);
          }};
}

std::pair<Dataset, Dataset> Dataset::split(double fraction, const SplitOptions& options) const {
  if (!(fraction >= 0 && fraction <= 1)) fail("split", "the fraction is ", fraction, "; expected 0 to 1");
  const std::int64_t count = std::llround(fraction * static_cast<double>(size_));
  if (!options.shuffle) return {take(count), skip(count)};
  const Dataset dealt = select(
      random_permutation(size_, {.device = cpu(), .generator = options.generator}).to_vector<std::int64_t>());
  return {dealt.take(count), dealt.skip(count)};
}

Dataset Dataset::map(std::function<Batch(Batch)> f) const {
  if (!f) fail("map", "the function is empty");
  return {size_, [loader = loader_, f = std::move(f)](std::span<const std::int64_t> indices) {
            return f(loader(indices));
          }};
}

}  // namespace reel::nn
