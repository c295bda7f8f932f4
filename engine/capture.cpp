// An observer that notes calls by the ids of their tensors.

#include <algorithm>
#include <unordered_map>

#include <reel/backend.hpp>
#include <reel/detail/graph.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/tape.hpp>

#include "thread_state.hpp"

namespace reel::detail {
namespace {

const Node& owner_of(const Tensor& x) { return *TensorAccess::node(x).owner; }

std::int64_t byte_offset(const Tensor& x) {
  return x.layout().offset * static_cast<std::int64_t>(size_of(x.dtype()));
}

class Capturer final : public Observer {
 public:
  Capturer(const CaptureOptions& options, std::span<const Tensor> arguments) : options_(options) {
    for (const Tensor& x : arguments) own_buffer(x, define(x, {"an argument"}));
    graph_.arguments = static_cast<int>(arguments.size());
  }

  Graph finish(std::vector<Tensor> results) {
    for (const Tensor& result : results) {
      graph_.results.push_back(result.defined() ? value_of(result) : Graph::absent);
    }
    results.clear();
    written_.clear();
    drop_unused_placeholders();
    if (is_partial()) {
      options_.partial->kept = std::move(placeholders_);
    } else if (!placeholders_.empty()) {
      const Tensor& kept = placeholders_.front();
      fail(options_.op, "the function keeps ", describe(kept, origin_of(by_id_[kept.id()])),
           ", other than as a result or in a Variable, which later calls would not");
    }
    return std::move(graph_);
  }

  std::string_view traces_for() const noexcept override {
    return options_.freezes_effects ? "" : options_.op;
  }

  bool wants_common_kernels() const noexcept override { return options_.common_kernels; }

  bool owns(const Tensor& x) const override { return is_partial() && changes(x); }

  bool claims(const Invocation& call) const override {
    if (!is_partial()) return false;
    for (int i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs.has(i) && changes(call.inputs[i])) return true;
    }
    return is_random(call) || std::ranges::any_of(call.outputs, [&](const Tensor& y) { return changes(y); });
  }

  bool hides_from_tapes() const noexcept override { return is_partial() && under_tapes_; }

  bool skips_kernel(const Invocation& call, std::uint32_t donated) override {
    dispatched_ = call.outputs[0].id();
    donated_ = donated;
    if (options_.freezes_effects || (is_partial() ? !claims(call) : source_of(call).empty())) return false;
    if (placeholders_.size() >= next_sweep_) drop_unused_placeholders();
    placeholders_.insert(placeholders_.end(), call.outputs.begin(), call.outputs.end());
    return true;
  }

  void called(const Invocation& call) override {
    if (call.outputs.empty() || (is_partial() && !claims(call))) return;
    if (is_partial() && !under_tapes_ && action_of(call) == Graph::Action::annotate) return;
    if (std::ssize(graph_.calls) >= options_.max_calls)
      fail(options_.op, "the function makes more than ", options_.max_calls, " calls");
    Graph::Call noted{{call.type, call.kernel}, action_of(call), {}, {}};
    std::string_view source = source_of(call);
    for (int i = 0; i < call.inputs.size(); ++i)
      noted.inputs.push_back(call.inputs.has(i) ? value_of(call.inputs[i]) : Graph::absent);
    for (const Tensor& output : call.outputs) {
      if (noted.action == Graph::Action::annotate) noted.inputs.push_back(value_of(output));
    }
    if (noted.action == Graph::Action::dispatch) noted.donated = donated_;
    noted.paused = thread_state.paused_through != paused_through_;
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      const Tensor& y = call.outputs[i];
      const int same = noted.action == Graph::Action::annotate
                           ? noted.inputs[static_cast<std::size_t>(call.inputs.size()) + i]
                           : Graph::absent;
      if (same != Graph::absent) source = is_partial() ? "an argument" : origin_of(same).source;
      const int output = noted.outputs.emplace_back(define(y, {source, call.type.name}));
      if (same != Graph::absent) {
        graph_.make_view(output, same);
      } else if (noted.action == Graph::Action::view) {
        graph_.make_view(output, noted.inputs[0], byte_offset(y) - byte_offset(call.inputs[0]));
      } else if (!source.empty()) {
        own_buffer(y, output);
        if (noted.action == Graph::Action::transfer && !options_.freezes_effects) placeholders_.push_back(y);
      }
    }
    graph_.calls.push_back(std::move(noted));
  }

  void gradient_stopped(const Tensor& x, const Tensor& y) override {
    if (!is_partial() || changes(x)) add_stop(value_of(x), y);
  }

  void variable_read(const Variable& variable, Tensor& value) override { variable_updating(variable, value); }

  void variable_updating(const Variable& variable, Tensor& value) override {
    if (is_partial()) return;
    // An update may have left any layout, and the graph is for one.
    if (!value.is_dense()) value = storage::dense(value);
    if (const auto known = variables_.find(variable.id()); known != variables_.end()) {
      by_id_[value.id()] = known->second;
    } else {
      variables_[variable.id()] = define(value, {options_.variables_change ? "a variable" : ""});
      graph_.values.back().variable = variable;
    }
    // Only now, so that a variable that is written before it is read is still in the graph, with a gradient.
    if (const auto written = written_.find(variable.id()); written != written_.end()) {
      value = storage::alias(written->second);
      add_stop(value_of(written->second), value);
    }
  }

  void variable_written(const Variable& variable, const Tensor& value) override {
    if (options_.freezes_effects) return;
    write_forbidden(variable);
    const Graph::Write write{variable, value_of(value)};
    const auto earlier = std::ranges::find(graph_.writes, variable.id(),
                                           [](const Graph::Write& other) { return other.variable.id(); });
    (earlier != graph_.writes.end() ? *earlier : graph_.writes.emplace_back()) = write;
    written_[variable.id()] = value;
  }

  void write_forbidden(const Variable& variable) override {
    if (is_partial()) refuse(join({"the function writes to a variable of shape ", variable.shape()}));
  }

  void host_read(const Tensor& x) override {
    if (options_.freezes_effects || !changes(x)) return;
    const Origin origin = origin_of(value_of(x));
    refuse(join({"the function reads ", describe(x, origin), ", on the host after ", graph_.calls.size(),
                 " ops. That depends on ", origin.source, ", so a trace would freeze it"}));
  }

 private:
  struct Origin {
    /// What makes the value differ from one call to the next; empty if nothing does.
    std::string_view source;
    std::string_view kernel{};
  };

  struct Buffer {
    /// The first that looked at it.
    int value;
    std::int64_t offset;
  };

  static std::string describe(const Tensor& x, const Origin& origin) {
    return join({origin.kernel.empty() ? "a tensor" : join({"the result of `", origin.kernel, "`"}), ", ",
                 x.dtype(), " ", x.shape()});
  }

  bool is_partial() const noexcept { return options_.partial != nullptr; }

  [[noreturn]] void refuse(const std::string& why) const {
    if (is_partial()) options_.partial->refusal = why;
    fail(options_.op, why);
  }

  bool is_random(const Invocation& call) const {
    return call.type.stream != nullptr && (!is_partial() || options_.partial->is_random(call));
  }

  /// Whether `x` is known to differ from one call to the next.
  bool changes(const Tensor& x) const {
    const auto known = by_id_.find(x.id());
    return known != by_id_.end() ? !origin_of(known->second).source.empty()
                                 : buffers_.contains(owner_of(x).id);
  }

  Origin origin_of(int value) const { return origins_[static_cast<std::size_t>(value)]; }

  std::string_view source_of(const Invocation& call) {
    std::string_view source = is_random(call) ? "chance" : "";
    for (int i = 0; i < call.inputs.size(); ++i) {
      const std::string_view own = call.inputs.has(i) ? origin_of(value_of(call.inputs[i])).source : "";
      if (!own.empty()) return own;
    }
    return source;
  }

  Graph::Action action_of(const Invocation& call) const {
    const Tensor& y = call.outputs[0];
    if (y.id() == dispatched_) return Graph::Action::dispatch;
    if (by_id_.contains(y.id())) return Graph::Action::annotate;
    if (call.type.name == kernels::ToDevice::name) return Graph::Action::transfer;
    const bool looks_at_input = call.inputs.has(0) && &owner_of(y) == &owner_of(call.inputs[0]);
    return looks_at_input ? Graph::Action::view : Graph::Action::annotate;
  }

  int define(const Tensor& x, Origin origin) {
    origins_.push_back(origin);
    return by_id_[x.id()] = graph_.add({{x.shape(), x.dtype()}, x.strides(), x.device()});
  }

  /// Notes that whatever looks at the buffer of `x` looks at `value`. An alias is left out, since what it
  /// looks at may be held as a constant too.
  void own_buffer(const Tensor& x, int value) {
    if (owner_of(x).id == x.id()) buffers_.try_emplace(x.id(), Buffer{value, byte_offset(x)});
  }

  int add_stop(int input, const Tensor& y, std::int64_t shift = 0) {
    const int output = define(y, origin_of(input));
    graph_.make_view(output, input, shift);
    graph_.calls.push_back({StopGradient{}, Graph::Action::view, {input}, {output}});
    return output;
  }

  /// A tensor that no call has made is a constant, unless it looks at what one has computed.
  int value_of(const Tensor& x) {
    if (const auto known = by_id_.find(x.id()); known != by_id_.end()) return known->second;
    if (const auto buffer = buffers_.find(owner_of(x).id);
        buffer != buffers_.end() && !options_.freezes_effects)
      return add_stop(buffer->second.value, x, byte_offset(x) - buffer->second.offset);
    const int value = define(x, {options_.variables_change && is_borrowed(x) ? "borrowed memory" : ""});
    graph_[value].constant = x;
    return value;
  }

  /// So capturing takes no more memory than running.
  void drop_unused_placeholders() {
    std::erase_if(placeholders_, [](const Tensor& x) { return TensorAccess::node(x).references == 1; });
    // A tape in the function may hold thousands, so the next look is put off in proportion.
    next_sweep_ = placeholders_.size() + placeholders_.size() / 8;
  }

  const CaptureOptions& options_;
  bool under_tapes_ = Tape::innermost() != nullptr;
  std::uint64_t paused_through_ = thread_state.paused_through;
  Graph graph_;
  std::vector<Origin> origins_;
  std::unordered_map<std::uint64_t, int> by_id_;
  std::unordered_map<std::uint64_t, int> variables_;
  std::unordered_map<std::uint64_t, Buffer> buffers_;
  /// What the function takes variables to hold, by their ids.
  std::unordered_map<std::uint64_t, Tensor> written_;
  /// The outputs of skipped kernels that are still in use. They were never written.
  std::vector<Tensor> placeholders_;
  std::size_t next_sweep_ = 0;
  /// Of the last kernel that was dispatched: its first output, and the inputs that were moved in.
  std::uint64_t dispatched_ = 0;
  std::uint32_t donated_ = 0;
};

}  // namespace

Graph capture(const CaptureOptions& options, std::span<const Tensor> arguments,
              const std::function<std::vector<Tensor>()>& f) {
  Capturer capturer(options, arguments);
  return capturer.finish(f());
}

}  // namespace reel::detail
