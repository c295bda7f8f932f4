#include "exchange.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

namespace reel::mpi {
namespace {

/// The elements of `flat` from `offset` on, in `shape`.
Tensor piece(const Tensor& flat, std::int64_t offset, const Shape& shape) {
  return reshape(slice(flat, {offset}, {shape.product()}), shape);
}

/// Gradients of one dtype and device that travel as one message.
struct Bucket {
  TensorOptions options;
  std::vector<std::size_t> members{};
  std::int64_t elements = 0;
  std::size_t offered = 0;
};

/// The exchange of one step. Buckets go in a fixed order, so that all ranks agree on it, and that order is
/// the reverse of the variables', in which most models finish their gradients.
class Round {
 public:
  Round(Communicator& communicator, std::span<const Variable> variables, std::int64_t bucket_bytes)
      : communicator_(communicator),
        variables_(variables),
        gradients_(variables.size()),
        homes_(variables.size()) {
    for (std::size_t i = variables.size(); i-- > 0;) {
      const Variable& variable = variables[i];
      if (!variable.trainable() || !dtypes::floats.contains(variable.dtype())) continue;
      const TensorOptions options{variable.dtype(), variable.device()};
      if (buckets_.empty() || buckets_.back().options.dtype != options.dtype ||
          buckets_.back().options.device != options.device ||
          buckets_.back().elements * static_cast<std::int64_t>(size_of(variable.dtype())) >= bucket_bytes)
        buckets_.push_back({options});
      buckets_.back().members.push_back(i);
      buckets_.back().elements += variable.shape().product();
      homes_[i] = buckets_.size() - 1;
    }
  }

  /// Differs between ranks that have frozen different variables.
  std::string describe() const {
    std::uint32_t hash = 0;
    for (const auto& home : homes_) hash = hash * 1000003U + static_cast<std::uint32_t>(home.value_or(~0U));
    return detail::join({"a step for ",
                         std::ranges::count_if(homes_, [](const auto& home) { return home.has_value(); }),
                         " trainable variables (set ", hash, ")"});
  }

  /// The worker sets it before the first bucket.
  void set_share(double share) noexcept { share_ = share; }

  void offer(std::size_t i, const Tensor& gradient) {
    const std::optional<std::size_t> home = homes_[i];
    if (!home) return;
    gradients_[i] = gradient;
    ++buckets_[*home].offered;
    while (sent_ < buckets_.size() && buckets_[sent_].offered == buckets_[sent_].members.size()) send_next();
  }

  void send_rest() {
    while (sent_ < buckets_.size()) send_next();
  }

  /// Once the worker is done.
  void take_means(std::span<Tensor> means) { std::ranges::move(gradients_, means.begin()); }

 private:
  void send_next() {
    if (communicator_.size() > 1) communicator_.worker().add([this, number = sent_] { average(number); });
    ++sent_;
  }

  /// The gradients times this rank's share, and then a number for each that is 0 if it is absent.
  Tensor pack(const Bucket& bucket) {
    const std::int64_t count = std::ssize(bucket.members);
    Backend& backend = bucket.options.device.backend();
    Tensor flat =
        storage::allocate(backend, {{bucket.elements + count}, variables_[bucket.members[0]].dtype()});
    std::vector<std::int32_t> present;
    std::int64_t offset = 0;
    for (const std::size_t i : bucket.members) {
      const Shape& shape = variables_[i].shape();
      const Tensor gradient = std::move(gradients_[i]);
      present.push_back(gradient.defined() && share_ > 0 ? 1 : 0);
      if (shape.product() > 0)
        backend.copy(present.back() != 0 ? gradient : zeros(shape, bucket.options),
                     piece(flat, offset, shape));
      offset += shape.product();
    }
    backend.copy(tensor(present, bucket.options), piece(flat, offset, {count}));
    return std::move(flat) * share_;
  }

  void average(std::size_t number) {
    const Bucket& bucket = buckets_[number];
    const Tensor sums =
        communicator_.all_reduce(detail::join({"gradient bucket ", number}), pack(bucket), MPI_SUM);
    const std::vector<double> present = slice(sums, {bucket.elements}).to_vector<double>();
    const Tensor means = sums.to(bucket.options.device);
    std::int64_t offset = 0;
    for (std::size_t k = 0; k < bucket.members.size(); ++k) {
      const Shape& shape = variables_[bucket.members[k]].shape();
      if (present[k] > 0) gradients_[bucket.members[k]] = piece(means, offset, shape);
      offset += shape.product();
    }
  }

  Communicator& communicator_;
  std::span<const Variable> variables_;
  std::vector<Tensor> gradients_;  // This rank's, and later the means.
  std::vector<std::optional<std::size_t>> homes_;
  std::vector<Bucket> buckets_;
  std::size_t sent_ = 0;
  double share_ = 0;
};

/// The id of the value itself; a read may get another.
std::uint64_t version_of(const Variable& variable) {
  std::uint64_t id = 0;
  variable.update([&](const Tensor& value) { id = value.id(); });
  return id;
}

class Exchange final : public detail::GradientExchange {
 public:
  Exchange(std::shared_ptr<Communicator> communicator, std::vector<Variable> buffers,
           std::int64_t bucket_bytes)
      : communicator_(std::move(communicator)),
        buffers_(std::move(buffers)),
        versions_(buffers_.size()),
        bucket_bytes_(bucket_bytes) {}

  detail::Peers& peers() const noexcept override { return *communicator_; }

  void average(std::span<const Variable> variables, double weight, const Producer& produce,
               std::span<Tensor> means) override {
    Round round(*communicator_, variables, bucket_bytes_);
    Worker& worker = communicator_->worker();
    std::vector<Tensor> buffer_means(buffers_.size());
    if (communicator_->size() > 1) worker.add([&] { open(round, weight, buffer_means); });
    std::exception_ptr error;
    try {
      produce([&](std::size_t i, const Tensor& gradient) { round.offer(i, gradient); });
      round.send_rest();
    } catch (...) {
      error = std::current_exception();
    }
    // The jobs refer to this frame, so they must end in any case.
    try {
      worker.drain();
    } catch (...) {
      if (!error) throw;
    }
    if (error) std::rethrow_exception(error);

    round.take_means(means);
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (buffer_means[i].defined()) buffers_[i].assign(buffer_means[i]);
      versions_[i] = version_of(buffers_[i]);
    }
  }

 private:
  /// Finds this rank's share of the step, and averages the buffers that some rank has changed.
  void open(Round& round, double weight, std::span<Tensor> buffer_means) const {
    std::vector<double> tallies{weight};
    for (std::size_t i = 0; i < buffers_.size(); ++i)
      tallies.push_back(version_of(buffers_[i]) != versions_[i] ? 1 : 0);
    tallies = summed(round.describe(), tallies);
    if (tallies[0] == 0) return;
    const double share = weight / tallies[0];
    round.set_share(share);

    // In float64, so that a float32 value which all ranks have is also their mean.
    const NoGrad no_grad;
    std::vector<double> values;
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (tallies[i + 1] == 0) continue;
      for (const double value : buffers_[i].value().to_vector<double>())
        values.push_back(share > 0 ? share * value : 0);
    }
    if (values.empty()) return;
    const Tensor all = tensor(summed("the model's buffers", values), {.device = cpu()});
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      const Variable& buffer = buffers_[i];
      if (tallies[i + 1] == 0) continue;
      buffer_means[i] = cast(piece(all, offset, buffer.shape()), buffer.dtype()).to(buffer.device());
      offset += buffer.shape().product();
    }
  }

  std::vector<double> summed(const std::string& what, const std::vector<double>& values) const {
    return communicator_->all_reduce(what, tensor(values, {.device = cpu()}), MPI_SUM).to_vector<double>();
  }

  std::shared_ptr<Communicator> communicator_;
  std::vector<Variable> buffers_;
  std::vector<std::uint64_t> versions_;  // Of the buffers, after the last step.
  std::int64_t bucket_bytes_;
};

}  // namespace

std::shared_ptr<detail::GradientExchange> make_exchange(std::shared_ptr<Communicator> communicator,
                                                        std::vector<Variable> buffers,
                                                        std::int64_t bucket_bytes) {
  return std::make_shared<Exchange>(std::move(communicator), std::move(buffers), bucket_bytes);
}

}  // namespace reel::mpi
