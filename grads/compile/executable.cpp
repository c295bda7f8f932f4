#include "executable.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include <reel/backend.hpp>
#include <reel/no_grad.hpp>

#include "rewriter.hpp"

namespace reel::detail {
namespace {

/// The most elements of a value that is kept from run to run. Each trace and each thread has its own.
constexpr std::int64_t max_steady_elements = 1 << 16;

bool draws(const Graph::Call& call) {
  return call.kernel.stream() != nullptr && call.kernel.stream()->key == traced_stream_key;
}

std::vector<TensorSpec> output_specs(const Graph& graph, const Graph::Call& call) {
  std::vector<TensorSpec> specs;
  specs.reserve(call.outputs.size());
  for (const int output : call.outputs) specs.push_back(graph[output].spec);
  return specs;
}

}  // namespace

std::vector<Tensor> perform(const Graph& graph, const Graph::Call& call, std::span<const Tensor> inputs) {
  const Device& device = graph[call.outputs[0]].device;
  if (call.action == Graph::Action::transfer) return {inputs[0].to(device)};
  std::vector<Tensor> outputs(call.outputs.size());
  dispatch({call.kernel.type(), call.kernel.data(), Inputs(inputs), outputs},
           output_specs(graph, call).data(), 0, &device.backend());
  return outputs;
}

/// What one run works with. Constants, and the tensors over the planned buffer, are made only once.
struct Executable::Frame {
  std::atomic<bool> busy{true};
  Frame* next = nullptr;
  /// One for each value, and last the undefined tensor of an absent operand.
  std::vector<Tensor> values;
  std::vector<const Tensor*> operands;
  std::vector<AnyKernel> drawing;
  std::vector<Node*> planned;
  std::byte* buffer = nullptr;
  /// The ids of the steady inputs that the prologue last ran on, if it has.
  std::vector<std::uint64_t> steady_ids;
  bool has_steady_values = false;

  Tensor& operator[](int value) { return values[static_cast<std::size_t>(value)]; }
};

Executable::Executable(Graph graph, std::vector<int> inputs, std::size_t first_steady)
    : graph_(std::move(graph)),
      inputs_(std::move(inputs)),
      first_steady_(first_steady),
      steady_(graph_.values.size()) {
  const std::set<int> steady_inputs(inputs_.begin() + static_cast<std::ptrdiff_t>(first_steady),
                                    inputs_.end());
  const auto is_steady = [&](int value) {
    const int root = graph_.root(value);
    if (root == Graph::absent || steady_inputs.contains(root) || steady_[static_cast<std::size_t>(root)])
      return true;
    const Tensor& constant = graph_[root].constant;
    return constant.defined() && !is_borrowed(constant);
  };
  const auto is_small = [&](int value) { return graph_[value].spec.shape.product() <= max_steady_elements; };
  std::vector<const Graph::Call*> prologue;
  std::vector<const Graph::Call*> body;
  for (const Graph::Call& call : graph_.calls) {
    const bool steady = !draws(call) && std::ranges::all_of(call.inputs, is_steady) &&
                        std::ranges::all_of(call.outputs, is_small);
    (steady ? prologue : body).push_back(&call);
    for (const int output : call.outputs) steady_[static_cast<std::size_t>(output)] = steady;
  }

  std::vector<int> finals = graph_.results;
  for (const Graph::Write& write : graph_.writes) finals.push_back(write.value);
  plan_ = plan_memory(graph_, body, finals);
  prologue_ = schedule(prologue, {});
  const std::vector<int> in_prologue = transient_;
  for (const Graph::Call* call : body) {
    for (const int input : call->inputs) {
      const int root = graph_.root(input);
      if (root == input || graph_[root].constant.defined() || !is_steady(root) || !is_small(root) ||
          std::ranges::count(in_prologue, input) > 0)
        continue;
      steady_[static_cast<std::size_t>(input)] = true;
      steady_views_.push_back(input);
    }
  }
  body_ = schedule(body, finals);
  for (const int result : graph_.results) {
    const bool fresh = std::ranges::count(transient_, result) > 0 && std::ranges::count(inputs_, result) == 0;
    moves_result_.push_back(fresh && std::ranges::count(finals, result) == 1);
  }
}

Executable::~Executable() {
  for (Frame* frame = frames_.load(); frame != nullptr;)
    const std::unique_ptr<Frame> done(std::exchange(frame, frame->next));
}

std::vector<Executable::Step> Executable::schedule(std::span<const Graph::Call* const> calls,
                                                   std::span<const int> finals) {
  std::vector<Step> steps(1);
  std::map<int, std::size_t> made_at;
  // Of the values that exist only during a run.
  std::map<int, std::size_t> last_use;
  const auto use = [&](int value, std::size_t step) {
    const int root = graph_.root(value);
    if (root == Graph::absent || graph_[root].constant.defined() || plan_.has(root) ||
        steady_[static_cast<std::size_t>(value)])
      return;
    if (value != root && !last_use.contains(value)) steps[made_at[root]].views.push_back(value);
    if (std::ranges::count(inputs_, root) > 0) last_use.try_emplace(root, 0);
    last_use[value] = step;
  };
  for (const Graph::Call* call : calls) {
    const std::size_t step = steps.size();
    steps.push_back(
        {call, &graph_[call->outputs[0]].device.backend(), output_specs(graph_, *call), operands_.size()});
    operands_.insert(operands_.end(), call->inputs.begin(), call->inputs.end());
    if (draws(*call)) {
      steps.back().drawing = static_cast<int>(drawing_.size());
      drawing_.push_back(call);
    }
    for (const int input : call->inputs) use(input, step);
    for (const int output : call->outputs) {
      made_at[output] = step;
      use(output, step);
    }
  }
  for (const int value : finals) use(value, steps.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (last_use.contains(inputs_[i])) steps[0].arriving.push_back(i);
  }
  for (const auto& [value, step] : last_use) {
    transient_.push_back(value);
    if (step == steps.size()) continue;
    steps[step].dropped.push_back(value);
    if (step == 0) continue;
    const std::vector<int>& inputs = steps[step].call->inputs;
    const auto i = static_cast<std::size_t>(std::ranges::find(inputs, value) - inputs.begin());
    if (i < std::min<std::size_t>(inputs.size(), 31))
      steps[step].donated |= overwritable_inputs(graph_, *steps[step].call) & 1U << i;
  }
  return steps;
}

Executable::Frame& Executable::take_frame() const {
  for (Frame* frame = frames_.load(std::memory_order_acquire); frame != nullptr; frame = frame->next) {
    if (!frame->busy.exchange(true, std::memory_order_acquire)) return *frame;
  }
  auto frame = std::make_unique<Frame>();
  frame->values.resize(graph_.values.size() + 1);
  frame->steady_ids.resize(inputs_.size() - first_steady_);
  const auto add_constant = [&](int value) {
    if (value != Graph::absent && graph_[graph_.root(value)].constant.defined())
      (*frame)[value] = view_of(graph_[value], graph_[graph_.root(value)].constant);
  };
  for (const int operand : operands_) {
    add_constant(operand);
    frame->operands.push_back(operand != Graph::absent ? &(*frame)[operand] : &frame->values.back());
  }
  std::ranges::for_each(graph_.results, add_constant);
  std::ranges::for_each(graph_.writes, add_constant, &Graph::Write::value);
  for (const Graph::Call* call : drawing_)
    frame->drawing.emplace_back(call->kernel.type(), call->kernel.data());
  for (frame->next = frames_.load(); !frames_.compare_exchange_weak(frame->next, frame.get());) {
  }
  return *frame.release();
}

/// Each planned value borrows its part of the buffer, so that no kernel takes it for another or caches a form
/// of it. Nothing else holds those tensors, so they can follow the buffer when the pool gives another.
void Executable::place(Frame& frame, std::byte* buffer) const {
  if (buffer == frame.buffer) return;
  if (frame.buffer != nullptr) {
    for (Node* node : frame.planned)
      node->buffer = buffer + (static_cast<std::byte*>(node->buffer) - frame.buffer);
    frame.buffer = buffer;
    return;
  }
  std::set<int> used(operands_.begin(), operands_.end());
  for (const Graph::Call& call : graph_.calls) used.insert(call.outputs.begin(), call.outputs.end());
  frame.planned.clear();
  for (const int value : used) {
    if (value == Graph::absent || !plan_.has(graph_.root(value))) continue;
    const Graph::Value& x = graph_[value];
    const std::byte* first = buffer + plan_.offsets[static_cast<std::size_t>(graph_.root(value))] + x.shift;
    frame[value] = storage::wrap(*plan_.backend, first, x.spec, x.strides);
    if (frame[value].size() > 0) frame.planned.push_back(TensorAccess::node(frame[value]).owner);
  }
  frame.buffer = buffer;
}

void Executable::follow(Frame& frame, std::span<const Step> steps, std::span<const Tensor> inputs) const {
  for (const std::size_t i : steps[0].arriving) frame[inputs_[i]] = inputs[i];
  for (const Step& step : steps) {
    if (const Graph::Call* call = step.call) {
      const Inputs operands(std::span(frame.operands).subspan(step.first_operand, call->inputs.size()));
      const std::span outputs(&frame[call->outputs[0]], call->outputs.size());
      const AnyKernel& kernel =
          step.drawing < 0 ? call->kernel : frame.drawing[static_cast<std::size_t>(step.drawing)];
      if (call->action == Graph::Action::transfer) {
        outputs[0] = storage::transfer(operands[0], *step.backend);
      } else {
        dispatch({kernel.type(), kernel.data(), operands, outputs}, step.specs.data(), step.donated,
                 step.backend);
      }
    }
    for (const int view : step.views) frame[view] = view_of(graph_[view], frame[graph_[view].base]);
    for (const int value : step.dropped) frame[value] = {};
  }
}

void Executable::refresh_steady_values(Frame& frame, std::span<const Tensor> inputs) const {
  const std::span<const Tensor> steady = inputs.subspan(first_steady_);
  if (frame.has_steady_values && std::ranges::equal(steady, frame.steady_ids, {}, &Tensor::id)) return;
  frame.has_steady_values = false;
  // A result may still hold the old values, so they are replaced and not overwritten.
  for (const Step& step : std::span(prologue_).subspan(1)) {
    for (const int output : step.call->outputs) frame[output] = {};
  }
  follow(frame, prologue_, inputs);
  for (const int view : steady_views_) {
    const int root = graph_[view].base;
    const auto input = std::ranges::find(inputs_, root);
    frame[view] =
        view_of(graph_[view], input != inputs_.end() ? inputs.begin()[input - inputs_.begin()] : frame[root]);
  }
  std::ranges::transform(steady, frame.steady_ids.begin(), &Tensor::id);
  frame.has_steady_values = true;
}

void Executable::run(std::span<const Tensor> inputs, const Generator& generator,
                     std::span<Tensor> results) const {
  const NoGrad no_grad;
  const auto leave = [this](Frame* frame) {
    for (const int value : transient_) (*frame)[value] = {};
    frame->busy.store(false, std::memory_order_release);
  };
  const std::unique_ptr<Frame, decltype(leave)> frame(&take_frame(), leave);
  if (prologue_.size() > 1 || !steady_views_.empty()) refresh_steady_values(*frame, inputs);
  for (std::size_t i = 0; i < drawing_.size(); ++i)
    *frame->drawing[i].stream() = {generator.seed(), generator.draws() + drawing_[i]->kernel.stream()->draw};
  std::optional<Scratch<std::byte>> buffer;
  if (plan_.bytes > 0) place(*frame, buffer.emplace(plan_.backend->pool(), plan_.bytes).data());
  follow(*frame, body_, inputs);

  for (std::size_t i = 0; i < results.size(); ++i) {
    if (graph_.results[i] == Graph::absent) continue;
    Tensor& result = (*frame)[graph_.results[i]];
    results[i] = moves_result_[i] ? std::move(result) : storage::alias(result);
  }
  for (const Graph::Write& write : graph_.writes) write.variable.assign((*frame)[write.value]);
}

}  // namespace reel::detail
