// Turns a GraphDef into a program. Sizes and axes are tensors in a graph, and reading one from a GPU would
// wait for it. So whatever is read on the host, and follows from shapes and constants alone, is computed
// there. A node that both sides need runs on both.

#include <algorithm>
#include <map>

#include <reel/default_device.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

bool is_control_flow(std::string_view op) {
  constexpr std::string_view whole =
      " Switch Merge Enter Exit NextIteration LoopCond If StatelessIf While "
      "StatelessWhile Case StatelessCase PartitionedCall StatefulPartitionedCall ";
  return whole.find(" " + std::string(op) + " ") != std::string_view::npos || op.starts_with("TensorArray") ||
         op.find("TensorList") != std::string_view::npos;
}

std::string_view without_zero(std::string_view name) {
  return name.ends_with(":0") ? split_index(name).first : name;
}

/// The dtype of result `index` of a node. TensorFlow has several names for the attribute that tells it.
DType result_dtype(std::string_view op, const Node& node, std::size_t index) {
  const auto is_one_of = [&](std::string_view ops) {
    return ops.find(" " + std::string(op) + " ") != std::string_view::npos;
  };
  if (op.starts_with("Logical") ||
      is_one_of(" Equal NotEqual Less LessEqual Greater GreaterEqual IsFinite IsInf IsNan All Any "))
    return DType::boolean;
  const bool gives_indices = op.starts_with("NonMaxSuppression") ? op != "NonMaxSuppressionV5" || index != 1
                             : index == 1
                                 ? is_one_of(" TopK TopKV2 Unique UniqueV2 ListDiff MaxPoolWithArgmax ")
                                 : is_one_of(" Where Shape ShapeN Size Rank ArgMax ArgMin ");
  if (gives_indices) return DType::int32;
  if (is_one_of(" ResizeBilinear CropAndResize ")) return DType::float32;
  for (const std::string_view name : {"dtype", "DstT", "Tout", "Tparams", "T", "Tidx"}) {
    if (node[name].present() && !node[name].is_list()) return node.dtype(name);
  }
  return DType::float32;
}

struct Vertex {
  Field field;
  std::string_view name{};
  std::string_view op{};
  bool has_consumer = false;
  /// Its position among the model's inputs.
  std::optional<std::size_t> argument{};
  WeightId weight = WeightId::none;
  Function function{};
  std::string letters{};
  /// Whether it depends on the elements of an input, or on chance.
  bool varies = false;
  bool on_host = false;
  bool on_device = false;
  /// The uses, as letters, to which it or a constant function of it is put.
  bool learned = false;
  bool learned_if_vector = false;
  bool statistic = false;
  std::size_t host_step = 0;
  std::size_t device_step = 0;

  std::string label() const { return detail::join({"node '", name, "' (", op, ")"}); }
};

class Compiler {
 public:
  explicit Compiler(Definition& model) : model_(model), document_(&model.document, "the model") {}

  void compile(const TfjsOptions& options) {
    read_nodes();
    const Field signature = document_["userDefinedMetadata"]["signature"].otherwise(document_["signature"]);
    signature_inputs_ = signature["inputs"].members();
    std::vector<Port> outputs = find_outputs(signature["outputs"].members(), options.outputs);
    for (const std::string& name : options.inputs) start_at(name, outputs);
    const Order order = find_inputs(outputs.empty() ? everything() : outputs, !options.inputs.empty());
    for (const std::size_t node : order.nodes) attempt(nodes_[node], [&] { prepare(node); });
    // Loops are cycles too, and have a better name.
    check_supported(unsupported_);
    if (order.cycle) reject("the graph has a cycle through node '", nodes_[*order.cycle].name, "'");
    if (outputs.empty()) reject("the graph has no outputs");

    for (const Port& output : outputs) nodes_[output.step].on_device = true;
    for (std::size_t i = order.nodes.size(); i-- > 0;) place_inputs(order.nodes[i]);
    for (const std::size_t node : order.nodes) emit(node);
    std::vector<Port> results;
    results.reserve(outputs.size());
    for (const Port& output : outputs) results.push_back(locate(output, false));
    model_.program.finish(results);
  }

 private:
  template <class F>
  void attempt(const Vertex& node, const F& f) {
    try {
      within(node.label(), f);
    } catch (const Unsupported& unsupported) {
      unsupported_.insert(unsupported.what);
    }
  }

  Port resolve(std::string_view reference) const {
    const auto [name, index] = split_index(reference);
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) reject("the graph has no node '", name, "'");
    return {found->second, index};
  }

  void read_nodes() {
    for (const Field& field : document_["modelTopology"]["node"].items()) {
      within("a node", [&] { nodes_.push_back({field, field["name"].text(), field["op"].text()}); });
      if (!numbers_.emplace(nodes_.back().name, nodes_.size() - 1).second)
        reject("two nodes are named '", nodes_.back().name, "'");
    }
    inputs_.resize(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      within(nodes_[i].label(), [&] {
        for (const Field& input : nodes_[i].field["input"].items()) {
          // "^node" only orders side effects, and no supported op has any.
          const std::string_view reference = input.text();
          const bool control = reference.starts_with('^');
          const Port source = resolve(reference.substr(control ? 1 : 0));
          nodes_[source.step].has_consumer = true;
          if (!control) inputs_[i].push_back(source);
        }
      });
    }
    for (std::size_t i = 0; i < model_.weights.size(); ++i) {
      const auto found = numbers_.find(model_.weights[i].name);
      if (found != numbers_.end() && nodes_[found->second].op == "Const")
        nodes_[found->second].weight = static_cast<WeightId>(i);
    }
  }

  /// The node that an entry of the signature's inputs stands for, if it is there.
  std::optional<std::size_t> node_of(const Field& entry) const {
    const std::string reference = entry["name"].text(entry.name());
    const auto found = numbers_.find(split_index(reference).first);
    return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
  }

  /// Makes a node the model's next input, and cuts it off from its own.
  void add_input(std::size_t number) {
    Vertex& node = nodes_[number];
    if (node.argument) return;
    node.argument = model_.inputs.size();
    node.varies = true;
    inputs_[number].clear();
    TfjsInput& input = model_.inputs.emplace_back(TfjsInput{std::string(node.name)});
    for (const Field& entry : signature_inputs_) {
      if (node_of(entry) == number) input.key = without_zero(entry.name());
    }
    attempt(node, [&] {
      const Node attributes(node.field);
      input.shape = attributes.shape("shape");
      input.dtype = result_dtype(node.op, attributes, split_index(node.name).second);
    });
  }

  /// Makes an input of the result that `name` names, for all who read it.
  void start_at(const std::string& name, std::vector<Port>& outputs) {
    const auto entry = std::ranges::find(signature_inputs_, name, &Field::name);
    const Port port = resolve(entry != signature_inputs_.end() ? (*entry)["name"].text(name) : name);
    if (std::ranges::count(started_, port) > 0) reject("the inputs name '", name, "' twice");
    started_.push_back(port);
    if (nodes_[port.step].op.starts_with("Placeholder") && port.index == 0) return add_input(port.step);
    // A new node stands in for it, since its other results may still have to be computed.
    const Port stand_in{nodes_.size(), 0};
    nodes_.push_back({nodes_[port.step].field, without_zero(name), nodes_[port.step].op});
    inputs_.emplace_back();
    for (std::vector<Port>& sources : inputs_) std::ranges::replace(sources, port, stand_in);
    std::ranges::replace(outputs, port, stand_in);
    add_input(stand_in.step);
  }

  /// Adds the model's own inputs, and gives the nodes that `outputs` need. A model that is `cut` keeps only
  /// the inputs among those.
  Order find_inputs(const std::vector<Port>& outputs, bool cut) {
    // A signature may also list the variables that the converter made constant or removed.
    std::vector<std::size_t> own;
    for (const Field& entry : signature_inputs_) {
      if (const auto number = node_of(entry); number && nodes_[*number].op != "Const") own.push_back(*number);
    }
    for (std::size_t i = 0; i < nodes_.size() && signature_inputs_.empty(); ++i) {
      if (nodes_[i].op == "Placeholder") own.push_back(i);
    }
    for (const std::size_t number : own) inputs_[number].clear();
    Order order = sort_nodes(inputs_, outputs);
    for (const std::size_t number : own) {
      if (!cut || std::ranges::count(order.nodes, number) > 0) add_input(number);
    }
    return order;
  }

  std::vector<Port> find_outputs(const std::vector<Field>& signature,
                                 const std::vector<std::string>& wanted) {
    std::vector<Port> outputs;
    const auto add = [&](std::string_view name, std::string_view reference) {
      outputs.push_back(resolve(reference));
      model_.outputs.emplace_back(without_zero(name));
    };
    for (const std::string& name : wanted) {
      const auto entry = std::ranges::find(signature, name, &Field::name);
      add(name, entry != signature.end() ? (*entry)["name"].text(name) : name);
    }
    if (!wanted.empty()) return outputs;
    for (const Field& entry : signature) add(entry.name(), entry["name"].text(entry.name()));
    if (!signature.empty()) return outputs;
    for (const Vertex& node : nodes_) {
      if (!node.has_consumer && node.op != "NoOp" && node.op != "Assert") add(node.name, node.name);
    }
    return outputs;
  }

  std::vector<Port> everything() const {
    std::vector<Port> all(nodes_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i].step = i;
    return all;
  }

  Weight& weight_of(const Vertex& node) { return model_.weights[static_cast<std::size_t>(node.weight)]; }

  /// Reads a node's attributes, after those of its inputs.
  void prepare(std::size_t number) {
    Vertex& node = nodes_[number];
    if (node.op == "Placeholder") add_input(number);
    if (node.argument) return;
    const std::vector<Port>& inputs = inputs_[number];
    if (node.op == "Const") {
      node.letters = spell_out("", inputs.size());
      if (node.weight == WeightId::none) reject("the weights lack its value");
      if (weight_of(node).strings) throw Unsupported{"DT_STRING"};
      return;
    }
    const Op* op = find_op(node.op);
    if (op == nullptr)
      throw Unsupported{std::string(node.op) + (is_control_flow(node.op) ? " (control flow)" : "")};
    node.letters = spell_out(op->inputs, inputs.size());
    const Node attributes(node.field);
    node.function = op->function_for(attributes);
    for (const std::string_view name : attributes.unread())
      unsupported_.insert(detail::join({node.op, " with the attribute ", name}));
    node.varies = op->inputs.starts_with('!');
    for (std::size_t i = 0; i < inputs.size(); ++i)
      node.varies |= node.letters[i] != 'm' && nodes_[inputs[i].step].varies;
  }

  /// Whether a node, run on the host or not, takes its input `i` from the host.
  bool reads_host(std::size_t number, std::size_t i, bool on_host) const {
    const char letter = nodes_[number].letters[i];
    return letter != 'm' && (on_host || letter == 'h') && !nodes_[inputs_[number][i].step].varies;
  }

  /// Tells a node's inputs where they are needed and for what, after all of its consumers have told it.
  void place_inputs(std::size_t number) {
    const Vertex& node = nodes_[number];
    for (std::size_t i = 0; i < inputs_[number].size(); ++i) {
      Vertex& input = nodes_[inputs_[number][i].step];
      if (node.on_host) (reads_host(number, i, true) ? input.on_host : input.on_device) = true;
      if (node.on_device) (reads_host(number, i, false) ? input.on_host : input.on_device) = true;
      const char letter = node.letters[i];
      if (letter == 'h' || letter == 'm') continue;
      input.learned |= letter == 'w' || (!node.varies && node.learned);
      input.learned_if_vector |= letter == 'v' || (!node.varies && node.learned_if_vector);
      input.statistic |= letter == 's' || (!node.varies && node.statistic);
    }
  }

  Port locate(const Port& source, bool on_host) const {
    const Vertex& node = nodes_[source.step];
    if (node.argument && source.index > 0) reject(node.label(), ": it has no result ", source.index);
    if (node.argument) return {Port::arguments, *node.argument};
    return {on_host ? node.host_step : node.device_step, source.index};
  }

  /// A graph does not say which constants were variables, so their use has to tell.
  static Role role_of(const Vertex& node, const Tensor& value) {
    if (value.dtype() != DType::float32 || node.on_host || node.statistic) return Role::buffer;
    const bool learned = node.learned ? value.rank() > 0 : node.learned_if_vector && value.rank() == 1;
    return learned ? Role::trained : Role::frozen;
  }

  Function function_of(const Vertex& node, bool on_host) {
    if (node.weight == WeightId::none) {
      if (!on_host) return node.function;
      return [function = node.function](Call& call) {
        const DeviceScope scope(cpu());
        return function(call);
      };
    }
    Weight& weight = weight_of(node);
    if (on_host) return [value = weight.value](Call& /*call*/) { return Tensors{value}; };
    weight.role = role_of(node, weight.value);
    return [id = node.weight](Call& call) { return Tensors{call.weight(id)}; };
  }

  void emit(std::size_t number) {
    Vertex& node = nodes_[number];
    for (const bool on_host : {true, false}) {
      if (node.argument || !(on_host ? node.on_host : node.on_device)) continue;
      std::vector<Port> sources = inputs_[number];
      for (std::size_t i = 0; i < sources.size(); ++i)
        sources[i] = locate(sources[i], reads_host(number, i, on_host));
      (on_host ? node.host_step : node.device_step) =
          model_.program.add(node.label(), function_of(node, on_host), sources);
    }
  }

  Definition& model_;
  Field document_;
  std::vector<Field> signature_inputs_;
  /// The results at which the user starts the model.
  std::vector<Port> started_;
  std::vector<Vertex> nodes_;
  std::vector<std::vector<Port>> inputs_;
  std::map<std::string_view, std::size_t> numbers_;
  std::set<std::string> unsupported_;
};

}  // namespace

void compile_graph(Definition& model, const TfjsOptions& options) { Compiler(model).compile(options); }

}  // namespace reel::io::tfjs
