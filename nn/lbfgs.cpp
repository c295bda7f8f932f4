// Algorithms 3.5, 3.6 and 7.4 of Nocedal and Wright, "Numerical Optimization".

#include <reel/nn/lbfgs.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <ranges>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "real_parts.hpp"

namespace reel::nn {
namespace {

constexpr std::string_view lbfgs_name = "Lbfgs";

double inner_product(const Tensor& a, const Tensor& b) { return sum(a * b).item<double>(); }

/// The loss as a function of one vector, which holds all variables.
class Objective {
 public:
  struct Point {
    Tensor position;
    double loss = 0;
    Tensor gradient{};
  };

  Objective(std::vector<Variable> variables, const std::function<Tensor()>& loss)
      : variables_(std::move(variables)), loss_(loss) {}

  Point here() { return evaluate(joined(std::vector<Tensor>(variables_.begin(), variables_.end()))); }

  Point at(const Tensor& position) {
    move_to(position);
    return evaluate(position);
  }

  void move_to(const Tensor& position) const {
    for (std::int64_t first = 0; const Variable& variable : variables_) {
      const Tensor old = parts_of(variable);
      const Tensor parts = cast(reshape(slice(position, {first}, {old.size()}), old.shape()), old.dtype());
      variable.assign(from_parts(parts.to(old.device()), variable.dtype()));
      first += old.size();
    }
  }

  std::int64_t evaluations() const noexcept { return evaluations_; }

 private:
  static Tensor joined(std::vector<Tensor> tensors) {
    const Device device = tensors[0].device();
    for (Tensor& x : tensors) x = flatten(parts_of(x)).to(device);
    return concat(tensors);
  }

  Point evaluate(const Tensor& position) {
    ++evaluations_;
    GradientTape tape({.watch_variables = false});
    for (const Variable& variable : variables_) tape.watch(variable);
    const Tensor loss = sum(loss_());
    std::vector<Tensor> gradients = tape.gradients(loss, variables_, {.unconnected = Unconnected::undefined});
    if (std::ranges::none_of(gradients, &Tensor::defined))
      detail::fail<GradientError>(lbfgs_name, "the loss depends on none of the ", variables_.size(),
                                  " trainable variables");
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) gradients[i] = zeros_like(variables_[i]);
    }
    return {position, loss.item<double>(), joined(std::move(gradients))};
  }

  std::vector<Variable> variables_;
  const std::function<Tensor()>& loss_;
  std::int64_t evaluations_ = 0;
};

/// A point on the line.
struct Trial {
  Objective::Point point;
  double distance = 0;
  double slope = 0;
};

/// The minimum of the cubic through two trials, if that lies well between them; else the middle.
double interpolate(const Trial& a, const Trial& b) {
  constexpr double margin = 0.05;
  const double width = b.distance - a.distance;
  const double d1 = a.slope + b.slope - 3 * (b.point.loss - a.point.loss) / width;
  const double d2 = std::copysign(std::sqrt(d1 * d1 - a.slope * b.slope), width);
  const double share = 1 - (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2);
  return a.distance + width * (std::isfinite(share) ? std::clamp(share, margin, 1 - margin) : 0.5);
}

/// A lower point along `direction`, if it finds one. A loss that is not finite counts as too high.
std::optional<Objective::Point> search_line(Objective& objective, const Objective::Point& start,
                                            const Tensor& direction, double distance) {
  constexpr double sufficient_decrease = 1e-4;
  constexpr double curvature = 0.9;
  constexpr double growth = 3;
  constexpr int max_trials = 30;
  const double first_slope = inner_product(start.gradient, direction);
  Trial low{start, 0, first_slope};
  std::optional<Trial> high;
  for (int i = 0; i < max_trials && first_slope < 0; ++i) {
    Trial trial{objective.at(multiply_add(direction, distance, start.position)), distance};
    trial.slope = inner_product(trial.point.gradient, direction);
    const double loss = trial.point.loss;
    if (!std::isfinite(loss + trial.slope) ||
        loss > start.loss + sufficient_decrease * distance * first_slope || loss > low.point.loss) {
      high = std::move(trial);
    } else if (std::abs(trial.slope) <= -curvature * first_slope) {
      return std::move(trial.point);
    } else {
      if (trial.slope * (trial.distance - low.distance) >= 0) high = std::move(low);
      low = std::move(trial);
    }
    distance = high ? interpolate(low, *high) : growth * distance;
  }
  if (low.point.loss < start.loss) return std::move(low.point);
  return {};
}

}  // namespace

Lbfgs::Lbfgs(const std::vector<Variable>& variables, const LbfgsOptions& options) : options_(options) {
  if (variables.empty()) detail::fail(lbfgs_name, "there are no variables to optimize");
  if (options.max_iterations < 1 || options.history < 1 || !(options.gradient_tolerance >= 0)) {
    detail::fail(lbfgs_name, "max_iterations is ", options.max_iterations, ", history is ", options.history,
                 " and gradient_tolerance is ", options.gradient_tolerance, "; expected at least 1, 1 and 0");
  }
  for (const Variable& variable : variables) {
    if (std::ranges::count(variables_, variable.id(), &Variable::id) == 0) variables_.push_back(variable);
  }
}

Tensor Lbfgs::direction_at(const Tensor& gradient) const {
  Tensor direction = -gradient;
  if (secants_.empty()) return direction;
  std::vector<Tensor> weights;
  for (const Secant& secant : std::views::reverse(secants_))
    direction -= weights.emplace_back(sum(secant.step * direction) / secant.curvature) * secant.change;
  direction *= secants_.back().curvature / sum(square(secants_.back().change));
  for (auto weight = weights.rbegin(); const Secant& secant : secants_)
    direction += (*weight++ - sum(secant.change * direction) / secant.curvature) * secant.step;
  return direction;
}

LbfgsResult Lbfgs::minimize(const std::function<Tensor()>& loss) {
  const NoGrad no_grad;
  std::vector<Variable> trained;
  std::ranges::copy_if(variables_, std::back_inserter(trained), &Variable::trainable);
  if (trained.empty()) detail::fail<GradientError>(lbfgs_name, "none of the variables is trainable");
  std::vector<std::uint64_t> ids(trained.size());
  std::ranges::transform(trained, ids.begin(), &Variable::id);
  Objective objective(std::move(trained), loss);
  Objective::Point point = objective.here();
  if (!std::isfinite(point.loss)) detail::fail(lbfgs_name, "the loss is ", point.loss, " at the start");
  const auto suits = [&](const Secant& secant) {
    return secant.step.dtype() == point.position.dtype() && secant.step.device() == point.position.device();
  };
  if (ids != trained_ids_ || !std::ranges::all_of(secants_, suits)) secants_.clear();
  trained_ids_ = std::move(ids);

  const auto has_converged = [&] {
    return all(abs(point.gradient) <= options_.gradient_tolerance).item<bool>();
  };
  std::int64_t iterations = 0;
  try {
    while (iterations < options_.max_iterations && !has_converged()) {
      const double distance =
          secants_.empty() ? std::min(1.0, 1 / sum(abs(point.gradient)).item<double>()) : 1;
      std::optional<Objective::Point> next =
          search_line(objective, point, direction_at(point.gradient), distance);
      if (!next) {
        if (secants_.empty()) break;
        secants_.clear();  // The gradient's own direction may still lead down.
        continue;
      }
      Secant secant{next->position - point.position, next->gradient - point.gradient};
      secant.curvature = inner_product(secant.step, secant.change);
      if (secant.curvature > 0) secants_.push_back(std::move(secant));
      if (std::ssize(secants_) > options_.history) secants_.pop_front();
      point = std::move(*next);
      ++iterations;
    }
  } catch (...) {
    objective.move_to(point.position);
    throw;
  }
  objective.move_to(point.position);
  return {point.loss, iterations, objective.evaluations(), has_converged()};
}

}  // namespace reel::nn
