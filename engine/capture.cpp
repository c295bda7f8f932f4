// An observer that notes calls by the ids of their tensors. It holds none that a call makes, so capturing
// takes no more memory than running.

#include <algorithm>
#include <unordered_map>

#include <reel/backend.hpp>
#include <reel/detail/graph.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>

namespace reel::detail {
namespace {

std::uint64_t buffer_id(const Tensor& x) { return TensorAccess::node(x).owner->id; }

std::int64_t byte_offset(const Tensor& x) {
  return x.layout().offset * static_cast<std::int64_t>(size_of(x.dtype()));
}

class Capturer final : public Observer {
 public:
  Capturer(const CaptureOptions& options, std::span<const Tensor> arguments) : options_(options) {
    for (const Tensor& x : arguments) define(x, "an argument");
    graph_.arguments = static_cast<int>(arguments.size());
  }

  Graph finish(const std::vector<Tensor>& results) {
    for (const Tensor& result : results) graph_.results.push_back(value_of(result));
    return std::move(graph_);
  }

  void after_kernel(const Invocation& call, Backend& /*backend*/) override {
    dispatched_ = call.outputs[0].id();
  }

  void called(const Invocation& call) override {
    if (call.outputs.empty()) return;
    Graph::Call noted{{call.type, call.kernel}, action_of(call), {}, {}};
    for (int i = 0; i < call.inputs.size(); ++i)
      noted.inputs.push_back(call.inputs.has(i) ? value_of(call.inputs[i]) : Graph::absent);
    for (const Tensor& output : call.outputs) {
      if (noted.action == Graph::Action::annotate) noted.inputs.push_back(value_of(output));
    }
    std::string_view source = call.type.name.starts_with("random_") ? "chance" : "";
    for (const int input : noted.inputs) {
      if (source.empty() && input != Graph::absent) source = origins_[static_cast<std::size_t>(input)].source;
    }
    for (const Tensor& output : call.outputs) {
      noted.outputs.push_back(define(output, source, call.type.name));
      if (noted.action == Graph::Action::view)
        graph_.values.back().shift = byte_offset(output) - byte_offset(call.inputs[0]);
    }
    graph_.calls.push_back(std::move(noted));
  }

  void gradient_stopped(const Tensor& x, const Tensor& y) override { add_stop(value_of(x), y); }

  void variable_read(const Variable& variable, Tensor& value) override { variable_updating(variable, value); }

  void variable_updating(const Variable& variable, const Tensor& value) override {
    if (const auto write = find_write(variable); write != graph_.writes.end()) {
      if (value.strides() != graph_[write->value].strides)
        fail(options_.op, "variable '", variable.name(),
             "' is read after a view was assigned to it; assign it `contiguous` of that");
      add_stop(write->value, value);
    } else if (const auto known = variables_.find(variable.id()); known != variables_.end()) {
      by_id_[value.id()] = known->second;
    } else {
      variables_[variable.id()] = define(value, options_.variables_change ? "a variable" : "");
      graph_.values.back().variable = variable;
    }
  }

  void variable_written(const Variable& variable, const Tensor& value) override {
    if (options_.freezes_effects) return;
    const int written = value_of(value);
    const auto write = find_write(variable);
    (write != graph_.writes.end() ? *write : graph_.writes.emplace_back()) = {variable, written};
  }

  void host_read(const Tensor& x) override {
    if (options_.freezes_effects || (!by_id_.contains(x.id()) && !buffers_.contains(buffer_id(x)))) return;
    const Origin& origin = origins_[static_cast<std::size_t>(
        by_id_.contains(x.id()) ? by_id_[x.id()] : buffers_[buffer_id(x)].value)];
    if (origin.source.empty()) return;
    fail(options_.op, "the function reads ",
         origin.kernel.empty() ? "a tensor" : join({"the result of `", origin.kernel, "`"}), ", ", x.dtype(),
         " ", x.shape(), ", on the host after ", graph_.calls.size(), " ops. That depends on ", origin.source,
         ", so a trace would freeze it");
  }

 private:
  struct Origin {
    /// What makes the value differ from one call to the next; empty if nothing does.
    std::string_view source;
    std::string_view kernel;
  };

  struct Buffer {
    /// The first that looked at it.
    int value;
    std::int64_t offset;
  };

  Graph::Action action_of(const Invocation& call) const {
    const Tensor& y = call.outputs[0];
    if (y.id() == dispatched_) return Graph::Action::dispatch;
    if (by_id_.contains(y.id())) return Graph::Action::annotate;
    if (call.type.name == kernels::ToDevice::name) return Graph::Action::transfer;
    if (call.inputs.has(0) && buffer_id(y) == buffer_id(call.inputs[0])) return Graph::Action::view;
    // No backend runs for empty results.
    return y.size() == 0 ? Graph::Action::dispatch : Graph::Action::annotate;
  }

  std::vector<Graph::Write>::iterator find_write(const Variable& variable) {
    return std::ranges::find(graph_.writes, variable.id(),
                             [](const Graph::Write& write) { return write.variable.id(); });
  }

  int define(const Tensor& x, std::string_view source, std::string_view kernel = {}) {
    const int value = graph_.add({{x.shape(), x.dtype()}, x.strides(), x.device()});
    origins_.push_back({source, kernel});
    // What was there before may be held as a constant too.
    if (!source.empty() && !kernel.empty() && buffer_id(x) == x.id())
      buffers_.try_emplace(x.id(), Buffer{value, byte_offset(x)});
    return by_id_[x.id()] = value;
  }

  int add_stop(int input, const Tensor& y) {
    const Origin origin = origins_[static_cast<std::size_t>(input)];
    const int output = define(y, origin.source, origin.kernel);
    graph_.calls.push_back({StopGradient{}, Graph::Action::view, {input}, {output}});
    return output;
  }

  /// A tensor that no call has made is a constant, unless it looks at what one has computed.
  int value_of(const Tensor& x) {
    if (const auto known = by_id_.find(x.id()); known != by_id_.end()) return known->second;
    if (const auto buffer = buffers_.find(buffer_id(x));
        buffer != buffers_.end() && !options_.freezes_effects) {
      const Buffer base = buffer->second;
      const int value = add_stop(base.value, x);
      graph_[value].shift = byte_offset(x) - base.offset;
      return value;
    }
    const int value = define(x, "");
    graph_[value].constant = x;
    return value;
  }

  const CaptureOptions& options_;
  Graph graph_;
  std::vector<Origin> origins_;
  std::unordered_map<std::uint64_t, int> by_id_;
  std::unordered_map<std::uint64_t, int> variables_;
  std::unordered_map<std::uint64_t, Buffer> buffers_;
  /// The first output of the last kernel that a backend ran.
  std::uint64_t dispatched_ = 0;
};

}  // namespace

Graph capture(const CaptureOptions& options, std::span<const Tensor> arguments,
              const std::function<std::vector<Tensor>()>& f) {
  Capturer capturer(options, arguments);
  return capturer.finish(f());
}

}  // namespace reel::detail
