// The forward algorithm of Graves et al. (2006). Its states are the labels, with a blank before, between and
// after them. A path stays in its state, moves to the next, or skips a blank between two labels that differ.

#include <limits>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/kernels/join.hpp>
#include <reel/nn/loss.hpp>
#include <reel/ops.hpp>

namespace reel::nn {
namespace {

constexpr std::string_view ctc_op = "ctc_loss";

/// Stands for the logarithm of 0, which would make NaNs of the gradient.
constexpr double impossible = -1e30;

/// `[batch, 1]`. They pass through a `gather`, which refuses those beyond `most` without waiting for the
/// device.
Tensor checked_lengths(std::string_view role, const Tensor& given, const Tensor& sequences) {
  const TensorOptions indices{DType::int32, sequences.device()};
  const std::int64_t most = sequences.shape(1);
  if (!given.defined()) return full({sequences.shape(0), 1}, static_cast<double>(most), indices);
  if (given.shape() != Shape{sequences.shape(0)} || !dtypes::indices.contains(given.dtype()))
    detail::fail(ctc_op, role, " is ", given.dtype(), " ", given.shape(), "; expected ", sequences.shape(0),
                 " integers");
  return expand_dims(run(kernels::Gather{{.table = {most + 1}, .indices = given.shape(), .op = ctc_op}},
                         arange(most + 1, indices), given),
                     1);
}

/// For each state, the value of the one that lies `distance` before it.
Tensor from_earlier(const Tensor& states, std::int64_t distance, double before_first) {
  return slice(pad(states, {{0, 0}, {distance, 0}}, {.value = before_first}), {0, 0}, states.shape());
}

}  // namespace

Tensor ctc_loss(const Tensor& log_probabilities, const Tensor& targets, const CtcLossOptions& options) {
  const Tensor& x = log_probabilities;
  if (x.rank() != 3 || !dtypes::floats.contains(x.dtype()))
    detail::fail(ctc_op, "log_probabilities is ", x.dtype(), " ", x.shape(),
                 "; expected floats of [batch, steps, classes]");
  const std::int64_t batch = x.shape(0);
  if (targets.rank() != 2 || targets.shape(0) != batch || !dtypes::indices.contains(targets.dtype()))
    detail::fail(ctc_op, "targets is ", targets.dtype(), " ", targets.shape(), "; expected integers of [",
                 batch, ", labels]");
  if (options.blank < 0 || options.blank >= x.shape(2))
    detail::fail(ctc_op, "blank is ", options.blank, "; expected 0 to ", x.shape(2) - 1);
  const Tensor steps = checked_lengths("input_lengths", options.input_lengths, x);
  const Tensor labels = checked_lengths("target_lengths", options.target_lengths, targets);

  const TensorOptions indices{DType::int32, x.device()};
  const Tensor counted =
      where(arange(targets.shape(1), indices) < labels, cast(targets, DType::int32), options.blank);
  const Tensor classes = pad(flatten(stack({full_like(counted, options.blank), counted}, 2), 1),
                             {{0, 0}, {0, 1}}, {.value = static_cast<double>(options.blank)});
  const Tensor may_skip = not_equal(classes, from_earlier(classes, 2, options.blank));
  const Tensor emitted = run(kernels::Gather{{x.shape(), classes.shape(), 2, 1, false, ctc_op}}, x, classes);
  const detail::ShortList<Tensor> emissions(storage::backend(x).pool(), static_cast<std::size_t>(x.shape(1)));
  if (!emissions.empty()) detail::cut({1, true}, maximum(emitted, impossible), emissions);

  const Tensor state = arange(classes.shape(1), indices);
  Tensor paths = where(equal(state, 0), zeros(classes.shape(), {x.dtype(), x.device()}), impossible);
  for (std::int64_t step = 0; const Tensor& emission : emissions) {
    const Tensor skipping = where(may_skip, from_earlier(paths, 2, impossible), impossible);
    const Tensor arriving = logsumexp(stack({paths, from_earlier(paths, 1, impossible), skipping}), 0);
    paths = where(step++ < steps, arriving + emission, paths);
  }
  const Tensor ends = equal(state, 2 * labels) | equal(state, 2 * labels - 1);
  const Tensor total = logsumexp(where(ends, paths, impossible), 1);
  const Tensor losses = where(total < impossible / 2, std::numeric_limits<double>::infinity(), -total);
  return weighted_loss(losses, {options.reduction, options.weights});
}

}  // namespace reel::nn
