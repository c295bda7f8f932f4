#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include <reel/grad_config.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::Recurrence;
using kernels::RecurrenceGrad;

namespace cells {
using T = Tensor;
#include <reel/kernels/cells.def>
}  // namespace cells

/// `count` entries of `x` along `axis`, from `first` on.
Tensor entries(const Tensor& x, int axis, std::int64_t first, std::int64_t count) {
  Dims begin = Dims::filled(x.rank(), 0);
  Shape size = x.shape();
  begin[axis] = first;
  size[axis] = count;
  return slice(x, begin, size);
}

/// The first rule to run does the work of all.
Tensor recurrence_gradient(const Backward<Recurrence>& g) {
  const Recurrence& kernel = g.kernel();
  const Tensor& y = g.output(0);
  const auto [gates, dh, dcarry] = run(RecurrenceGrad{kernel}, g.input(0), g.input(1), g.input(2), g.input(3),
                                       g.input(4), stop_gradient(g.output(3)), g.dy(0), g.dy(1), g.dy(2));
  const std::int64_t units = y.shape(2);
  const bool lstm = kernel.cell == Recurrence::Cell::lstm;
  const Tensor dw = lstm ? gates : entries(gates, 2, 0, 3 * units);

  std::array<Tensor, 5> gradients{dw, Tensor(), dw, dh, dcarry};
  const auto needed = [&](int i) { return i == g.index() || g.wants(i); };
  if (!lstm && needed(0))
    gradients[0] =
        run(kernels::Concat{2}, entries(gates, 2, 0, 2 * units), entries(gates, 2, 3 * units, units));
  if (needed(1)) {
    // Each step met the output of the one before it, and the first met the state that was given.
    const auto product = [](const Tensor& slopes, const Tensor& h) {
      return matmul(flatten(slopes, 0, 1), flatten(h, 0, 1), {.transpose_a = true});
    };
    const std::int64_t later = y.shape(0) - 1;
    const std::int64_t shift = kernel.reverse ? 1 : 0;
    gradients[1] = product(entries(dw, 0, 1 - shift, later), entries(y, 0, shift, later)) +
                   product(entries(dw, 0, shift * later, 1), expand_dims(g.input(3), 0));
  }
  return detail::give_all(g, gradients);
}

/// A GRU leaves the fourth undefined.
std::array<Tensor, 4> split_gates(const Tensor& x, std::int64_t gates) {
  std::array<Tensor, 4> parts;
  std::ranges::copy(split(x, gates, 1), parts.begin());
  return parts;
}

std::vector<Tensor> define_recurrence_grad(const RecurrenceGrad& grad, std::span<const Tensor> inputs) {
  const Recurrence& kernel = grad.forward;
  const bool lstm = kernel.cell == Recurrence::Cell::lstm;
  const std::vector<Tensor> x = unstack(inputs[0]);
  const Tensor& weights = inputs[1];
  const auto at = [&](std::size_t turn) {
    return static_cast<std::size_t>(kernel.position(static_cast<std::int64_t>(turn), std::ssize(x)));
  };

  std::vector<cells::Step> states{{inputs[3], inputs[4], {}}};
  for (std::size_t turn = 0; turn < x.size(); ++turn) {
    const Tensor w = matmul(states[turn].h, weights, {.transpose_b = true, .bias = inputs[2]});
    states.push_back((lstm ? cells::lstm_step : cells::gru_step)(
        split_gates(x[at(turn)], kernel.gates()).data(), split_gates(w, kernel.gates()).data(),
        states[turn].carry));
  }

  const std::vector<Tensor> dy = inputs[6].defined() ? unstack(inputs[6]) : std::vector<Tensor>();
  Tensor dh = inputs[7].defined() ? inputs[7] : zeros_like(inputs[3]);
  Tensor dcarry = inputs[8].defined() ? inputs[8] : zeros_like(inputs[4]);
  std::vector<Tensor> gates(x.size());
  for (std::size_t turn = x.size(); turn-- > 0;) {
    const cells::Slopes slopes = (lstm ? cells::lstm_slopes : cells::gru_slopes)(
        states[turn + 1].saved, dy.empty() ? dh : dh + dy[at(turn)], dcarry);
    gates[at(turn)] = concat({std::begin(slopes.gates), std::end(slopes.gates)}, 1);
    dh = matmul(entries(gates[at(turn)], 1, 0, weights.shape(0)), weights);
    dcarry = slopes.carry;
  }
  return {stack(gates), dh, dcarry};
}

}  // namespace

void detail::register_recurrent_gradients() {
  register_gradient<Recurrence>(
      {{save::all_inputs | save::output(0) | save::output(3), recurrence_gradient}});
  register_gradient_of_definition<RecurrenceGrad, define_recurrence_grad>();
}

}  // namespace reel
