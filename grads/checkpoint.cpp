#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>

#include <reel/custom_gradient.hpp>
#include <reel/default_device.hpp>
#include <reel/default_float.hpp>
#include <reel/detail/draw_log.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/grad_config.hpp>
#include <reel/precision.hpp>

#include "configs.hpp"
#include "rules/common.hpp"
#include "rules/composite.hpp"
#include "unrecorded_call.hpp"

namespace reel::detail {
namespace {

/// All that it takes to repeat a call exactly.
struct Recipe {
  Function f;
  std::vector<Tensor> arguments;
  Device device;
  Precision precision = current_precision();
  DType float_dtype = default_float();
  std::vector<Tensor> reads{};
  std::vector<RandomStream> draws{};
};

/// Its inputs are the watched tensors that the function used.
struct Checkpoint {
  static constexpr std::string_view name = "checkpoint";
  std::shared_ptr<const Recipe> recipe;
};

/// Answers reads of variables as they were answered the first time, and keeps the variables as they are.
class Repeater final : public Observer {
 public:
  explicit Repeater(std::span<const Tensor> reads) : reads_(reads) {}

  void variable_read(const Variable& variable, Tensor& value) override {
    if (reads_.empty() || reads_.front().shape() != variable.shape()) {
      fail<GradientError>(Checkpoint::name, "the function read other variables when it was called again");
    }
    used_.insert(reads_.front().id());
    // A read under NoGrad stays a constant, unless the pause is only that of a checkpoint within this one.
    const bool recorded = Tape::innermost() != nullptr || UnrecordedCall::depth() > depth_;
    value = recorded ? reads_.front() : stop_gradient(reads_.front());
    reads_ = reads_.subspan(1);
  }

  void called(const Invocation& call) override {
    for (int i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs.has(i)) used_.insert(call.inputs[i].id());
    }
  }

  bool has_used(const Tensor& tensor) const { return used_.contains(tensor.id()); }

  bool allows_writes() const noexcept override { return false; }

 private:
  std::span<const Tensor> reads_;
  int depth_ = UnrecordedCall::depth();
  std::unordered_set<std::uint64_t> used_;
};

std::vector<Tensor> call_again(const Backward<Checkpoint>& g) {
  const Recipe& recipe = *g.kernel().recipe;
  const DeviceScope scope(recipe.device);
  const PrecisionScope precision(recipe.precision);
  const FloatScope float_scope(recipe.float_dtype);
  Repeater repeater(recipe.reads);
  std::vector<RandomStream> streams = recipe.draws;
  const DrawLog draws(streams, DrawLog::Mode::repeat);
  std::vector<Tensor> results = recipe.f(recipe.arguments);
  for (int i = 0; i < g.input_count(); ++i) {
    if (repeater.has_used(g.input(i)) || std::ranges::count(results, g.input(i).id(), &Tensor::id) > 0)
      continue;
    fail<GradientError>(Checkpoint::name, "the function did not use a tensor of shape ", g.input_shape(i),
                        " again in the backward pass; what it captures must stay unchanged until then");
  }
  return results;
}

Tensor recompute(const Backward<Checkpoint>& g) {
  // The function finds these very tensors again, among its arguments, its captures and its reads.
  return differentiate_rerun(g, saved_inputs(g), [&] { return call_again(g); });
}

}  // namespace

std::vector<Tensor> checkpoint(Function f, std::span<const Tensor> arguments) {
  // Forward mode saves nothing anyway. A tape around a `vmap` could not call `f` once its samples are gone.
  const Tape* tape = Tape::innermost();
  if (tape == nullptr || tape->is_forward() ||
      Observer::any([](const Observer& observer) { return observer.hides_from_tapes(); }))
    return f(arguments);
  const auto recipe =
      std::make_shared<Recipe>(Recipe{std::move(f), {arguments.begin(), arguments.end()}, default_device()});
  const DrawLog draws(recipe->draws, DrawLog::Mode::note);
  UnrecordedCall call(recipe->f, arguments);
  recipe->reads = std::move(call.reads);
  const Checkpoint kernel{recipe};
  const Invocation entry{kernel_type<Checkpoint>, &kernel, Inputs(std::span<const Tensor>(call.watched)),
                         call.results};
  // A trace has the calls of both passes, and must not keep the recipe's stand-ins.
  Observer::tracing().empty() ? record(entry) : record_on_tapes(entry);
  return std::move(call.results);
}

void register_checkpoint_gradients() {
  register_gradient<Checkpoint>({{save::all_inputs, recompute}});
  register_escape_gradients();
}

}  // namespace reel::detail
