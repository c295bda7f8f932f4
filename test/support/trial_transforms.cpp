#include <algorithm>
#include <iterator>
#include <numeric>

#include <reel/backend.hpp>
#include <reel/detail/draw_log.hpp>
#include <reel/detail/message.hpp>
#include <reel/reel.hpp>

#include "kernel_log.hpp"
#include "trial.hpp"

namespace reel::test {
namespace {

using List = std::vector<Tensor>;

/// All of `indices`, and then each alone.
std::vector<std::vector<std::size_t>> all_and_each(const std::vector<std::size_t>& indices) {
  std::vector<std::vector<std::size_t>> choices{indices};
  for (std::size_t k = 0; indices.size() > 1 && k < indices.size(); ++k) choices.push_back({indices[k]});
  return choices;
}

List chosen_of(const List& x, const std::vector<std::size_t>& chosen) {
  List some;
  some.reserve(chosen.size());
  for (const std::size_t i : chosen) some.push_back(x[i]);
  return some;
}

List with_chosen(List x, const std::vector<std::size_t>& chosen, const List& values) {
  for (std::size_t k = 0; k < chosen.size(); ++k) x[chosen[k]] = values[k];
  return x;
}

/// Each tensor of the lists, stacked.
List stack_lists(const std::vector<List>& lists) {
  List stacked(lists[0].size());
  for (std::size_t i = 0; i < stacked.size(); ++i) {
    List each(lists.size());
    std::ranges::transform(lists, each.begin(), [&](const List& list) { return list[i]; });
    stacked[i] = stack(each);
  }
  return stacked;
}

std::string lists_difference(const List& got, const List& expected, Tolerance tolerance,
                             const std::vector<std::size_t>& chosen) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string problem = got.at(i).dtype() != expected[i].dtype()
                                    ? "the dtypes differ"
                                    : difference(got[i], expected[i], tolerance);
    if (!problem.empty())
      return detail::join({chosen.size(), " inputs from ", chosen[0], " on, result ", i, ": ", problem});
  }
  return "";
}

}  // namespace

std::vector<Tensor> Trial::with_slopes(const std::vector<Tensor>& x) const {
  List all{case_.op(x)};
  if (has_gradients()) std::ranges::copy(slopes(0, x), std::back_inserter(all));
  return all;
}

DType Trial::precise_on(const Device& device) const {
  return device.backend().info().host_memory ? precise() : DType::float32;
}

Tolerance Trial::tolerance_of_derivatives(DType real) const {
  const double scale = real == DType::float64 ? 1e-5 : 20;
  return {scale * std::max(case_.options.tolerance.relative, 1e-5),
          scale * std::max(case_.options.tolerance.absolute, 1e-6)};
}

std::string Trial::forward_mode(const Device& device) const {
  if (!has_gradients()) return "";
  const List x = inputs(device, precise_on(device));
  for (const std::vector<std::size_t>& chosen : all_and_each(differentiable_)) {
    const auto f = [&](const List& some) {
      const List all = with_chosen(x, chosen, some);
      return case_.options.orders > 1 ? with_slopes(all) : List{case_.op(all)};
    };
    const List at = chosen_of(x, chosen);
    List v = at;
    for (std::uint64_t seed = 50; Tensor & direction : v) direction = weights_like(direction, ++seed);
    const auto [y, pullback] = vjp(f, at);
    List dy = y;
    for (Tensor& result : dy) result = zeros_like(result);
    const List expected = vjp(pullback, dy).pullback(v);
    const std::string problem = lists_difference(jvp(f, at, v).tangent, expected,
                                                 tolerance_of_derivatives(precise_on(device)), chosen);
    if (!problem.empty()) return problem;
  }
  return "";
}

std::string Trial::mapped(const Device& device, Batching& batching) const {
  if (case_.inputs.empty() ||
      std::ranges::any_of(case_.inputs, [](const Input& x) { return x.shape.size() == max_rank; }))
    return "";
  const DeviceScope scope(device);
  const DType real = precise_on(device);
  const List x = inputs(device, real);
  std::vector<std::size_t> every(x.size());
  std::iota(every.begin(), every.end(), 0);
  for (const std::vector<std::size_t>& chosen : all_and_each(every)) {
    const auto f = [&](const List& some) { return with_slopes(with_chosen(x, chosen, some)); };
    std::vector<List> samples;
    std::vector<List> results;
    std::vector<RandomStream> drawn;
    for (const std::uint64_t sample : {0, 1, 2}) {
      const detail::DrawLog log(drawn, detail::DrawLog::Mode::note);
      results.push_back(f(samples.emplace_back(chosen_of(sample_inputs(sample, device, real), chosen))));
      // Where the data decide the shape, other data cannot be stacked.
      if (results.back()[0].shape() == results[0][0].shape()) continue;
      samples.back() = samples[0];
      results.back() = results[0];
    }
    if (results[0][0].rank() == max_rank) return "";
    const List expected = stack_lists(results);
    const List batch = stack_lists(samples);
    const List pair = stack_lists({samples[0], samples[1]});
    List got;
    try {
      const auto traced = vmap(f, {.require_trace = true});
      const std::string kernels = kernels_of([&] { got = traced(batch); });
      if (kernels != kernels_of([&] { traced(pair); })) batching = std::max(batching, Batching::by_kernel);
    } catch (const InvalidArgument&) {
      batching = Batching::by_function;
      got = vmap(f)(batch);
    }
    // Each sample draws other numbers, which test/grads/vmap.cpp looks at.
    if (!drawn.empty() && got[0].shape() == expected[0].shape()) continue;
    const std::string problem = lists_difference(got, expected, tolerance_of_derivatives(real), chosen);
    if (!problem.empty()) return problem;
  }
  return "";
}

}  // namespace reel::test
