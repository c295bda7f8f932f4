#include <reel/nn/data.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/gather.hpp>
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

Tensor moved(const Tensor& tensor, const Device& device) {
  return tensor.defined() ? tensor.to(device) : Tensor();
}

}  // namespace

// Dense, or every fetch would copy the whole.
Dataset::Dataset(const Tensor& x, const Tensor& y)
    : Dataset(sample_count(x, y), [x = contiguous(x), y = y.defined() ? contiguous(y) : y](
                                      std::span<const std::int64_t> indices) {
        return Batch{pick(x, indices), pick(y, indices)};
      }) {}

Dataset::Dataset(std::int64_t size, Loader loader) : size_(size), loader_(std::move(loader)) {
  if (size < 0) fail("Dataset", "size is ", size, "; expected 0 or more");
  if (!loader_) fail("Dataset", "the loader is empty");
}

Batch Dataset::fetch(std::span<const std::int64_t> indices) const {
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= size_) fail("Dataset", "there is no sample ", index, " among its ", size_);
  }
  return loader_(indices);
}

Dataset Dataset::take(std::int64_t count) const { return {std::min(count, size_), loader_}; }

Dataset Dataset::map(std::function<Batch(Batch)> f) const {
  return {size_, [loader = loader_, f = std::move(f)](std::span<const std::int64_t> indices) {
            return f(loader(indices));
          }};
}

Batches::Batches(Dataset dataset, const BatchOptions& options)
    : dataset_(std::move(dataset)),
      batch_size_(options.size),
      shuffle_(options.shuffle),
      device_(options.device.defined() ? options.device : default_device()),
      order_(static_cast<std::size_t>(dataset_.size())) {
  if (batch_size_ < 1) fail("Batches", "size is ", batch_size_, "; expected 1 or more");
  count_ = dataset_.size() / batch_size_ + (!options.drop_last && dataset_.size() % batch_size_ != 0 ? 1 : 0);
  if (shuffle_)
    generator_ = (options.generator != nullptr ? *options.generator : default_generator()).split();
  std::iota(order_.begin(), order_.end(), 0);
}

Batches::Iterator Batches::begin() {
  if (shuffle_)
    random_permutation(dataset_.size(), {.device = cpu(), .generator = &generator_})
        .copy_to(std::span(order_));
  return Iterator(*this);
}

Batch Batches::fetch(std::int64_t index) const {
  if (index >= count_) fail("Batches", "the pass is over");
  const auto rest = std::span(order_).subspan(static_cast<std::size_t>(index * batch_size_));
  const Batch batch =
      dataset_.fetch(rest.first(std::min(rest.size(), static_cast<std::size_t>(batch_size_))));
  return {moved(batch.x, device_), moved(batch.y, device_)};
}

}  // namespace reel::nn
