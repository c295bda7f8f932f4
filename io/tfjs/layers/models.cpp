// Sequential and functional models, at the top or as layers of another.

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>

#include "keras3.hpp"
#include "layer.hpp"

namespace reel::io::tfjs {
namespace {

/// A model as a function.
struct Network {
  Program program;
  std::vector<TfjsInput> inputs;
  std::vector<std::string> outputs;
};

/// Result `index` of a layer's call number `call`.
struct Reference {
  std::string_view layer;
  int call;
  int index;
};

bool is_model(const Layer& layer) {
  return std::ranges::count(model_layers(), layer.type(), &LayerClass::name) > 0;
}

/// The first versions of Keras have a Sequential's layers as its config.
std::vector<Field> layers_of(const Layer& model) {
  return (model.config().is_list() ? model.config() : model["layers"]).items();
}

/// What a model expects, from an InputLayer or the first layer of a Sequential.
TfjsInput input_of(const Layer& layer) {
  if (const std::vector<Field> inner = is_model(layer) ? layers_of(layer) : std::vector<Field>();
      !inner.empty())
    return input_of(Layer(layer.importer(), inner.front(), true));
  TfjsInput input{layer.type() == "InputLayer" ? layer.name() : layer.name() + "_input"};
  if (const Field shape = layer["batch_input_shape"].otherwise(layer["batch_shape"]); shape.is_list()) {
    input.shape = shape.dims();
    (*input.shape)[0] = -1;
  }
  const std::string dtype = layer["dtype"].is_text() ? layer["dtype"].text() : "";
  if (dtype == "string") layer.importer().unsupported.insert("string inputs");
  if (dtype == "bool") input.dtype = DType::boolean;
  if (dtype.find("int") != std::string::npos) input.dtype = DType::int32;
  return input;
}

/// What one call of a layer is given.
struct Arguments {
  /// From `field`, however a version of Keras wraps them.
  explicit Arguments(const Field& field) { collect(field, tensors); }

  std::vector<Reference> tensors;
  std::vector<Reference> masks;
  /// Whether it says `training=False`.
  bool inference = false;

 private:
  void collect(const Field& field, std::vector<Reference>& references) {
    if (field.at(0).is_text() && field.at(1).is_number() && field.at(2).is_number()) {
      if (field.at(1).integer() >= 0)
        references.push_back({field.at(0).text(), field.at(1).integer(), field.at(2).integer()});
      collect(field.at(3), references);
    } else if (field.is_list()) {
      for (const Field& item : field.items()) collect(item, references);
    } else if (field.is_object()) {
      for (const Field& member : field.members()) {
        if (member.name() == "training" && !member.is_list() && !member.is_object())
          inference = !member.flag(true);
        collect(member, member.name() == "mask" ? masks : references);
      }
    }
  }
};

class NetworkBuilder {
 public:
  explicit NetworkBuilder(const Layer& model) : model_(model) {
    std::map<std::string, int> of_class;
    for (const Field& description : layers_of(model)) {
      const Layer named(model.importer(), description, model.trainable());
      const std::string place = place_of(named.type(), of_class);
      layers_.push_back(
          {model.inner(description, named.scopes()).at("layers/" + place), description["inbound_nodes"]});
      if (!numbers_.emplace(layers_.back().layer.name(), layers_.size() - 1).second && !is_sequential())
        reject("two layers are named '", layers_.back().layer.name(), "'");
    }
    if (layers_.empty()) reject("the model has no layers");
  }

  Network build(const TfjsOptions& options) {
    std::vector<Port> outputs = is_sequential() ? connect_in_a_row() : connect_as_listed();
    if (!options.outputs.empty()) {
      outputs.clear();
      network_.outputs = options.outputs;
    }
    for (const std::string& output : options.outputs) outputs.push_back(result_named(output));
    if (outputs.empty()) reject("the model has no outputs");
    if (!options.inputs.empty()) start_at(options.inputs, outputs);

    const Order order = sort_nodes(inputs_, outputs);
    if (order.cycle)
      reject("the model has a cycle through ", layers_[uses_[*order.cycle].layer].layer.label());
    for (const std::size_t use : order.nodes) emit(use);
    for (Port& output : outputs) output = locate(output);
    network_.program.finish(outputs);
    return std::move(network_);
  }

 private:
  struct Member {
    Layer layer;
    Field calls;
    /// The number by which references know its first call.
    int first_call = 0;
    std::vector<std::size_t> uses{};
    std::optional<Function> function{};
  };

  /// One call of a layer.
  struct Use {
    std::size_t layer;
    Field call{nullptr, ""};
    std::optional<nn::Mode> mode{};
    bool own_mask = false;
    std::optional<std::size_t> argument{};
    std::size_t step = 0;
  };

  bool is_sequential() const { return model_.type() == "Sequential"; }

  Member& member(std::string_view name) {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) reject("the model has no layer '", name, "'");
    return layers_[found->second];
  }

  Use& add_use(std::size_t layer) {
    layers_[layer].uses.push_back(uses_.size());
    inputs_.emplace_back();
    return uses_.emplace_back(Use{layer});
  }

  Port resolve(const Reference& reference) {
    const Member& from = member(reference.layer);
    const auto call = static_cast<std::size_t>(reference.call - from.first_call);
    if (call >= from.uses.size() || reference.index < 0)
      reject(from.layer.label(), " has no call ", reference.call, " with a result ", reference.index);
    return {from.uses[call], static_cast<std::size_t>(reference.index)};
  }

  /// A result of a layer's first call: "name", or "name:1".
  Port result_named(std::string_view reference) {
    const auto [name, index] = split_index(reference);
    return {resolve({name, member(name).first_call, 0}).step, index};
  }

  /// Makes the named results the first inputs. Of the model's own, only those stay that are still needed.
  void start_at(const std::vector<std::string>& names, std::vector<Port>& outputs) {
    const std::vector<TfjsInput> own = std::exchange(network_.inputs, {});
    const std::size_t own_uses = uses_.size();
    std::vector<Port> started;
    for (const std::string& name : names) {
      const Port port = result_named(name);
      if (std::ranges::count(started, port) > 0) reject("the inputs name '", name, "' twice");
      started.push_back(port);
      const Use replaced = uses_[port.step];
      uses_.push_back({.layer = replaced.layer, .argument = network_.inputs.size()});
      network_.inputs.push_back(replaced.argument ? own[*replaced.argument] : TfjsInput{name});
      inputs_.emplace_back();
      for (std::vector<Port>& sources : inputs_)
        std::ranges::replace(sources, port, Port{uses_.size() - 1, 0});
      std::ranges::replace(outputs, port, Port{uses_.size() - 1, 0});
    }
    for (const std::size_t number : sort_nodes(inputs_, outputs).nodes) {
      std::optional<std::size_t>& argument = uses_[number].argument;
      if (number >= own_uses || !argument) continue;
      network_.inputs.push_back(own[*argument]);
      argument = network_.inputs.size() - 1;
    }
  }

  std::vector<Port> connect_in_a_row() {
    network_.inputs = {input_of(layers_.front().layer)};
    network_.outputs = {layers_.back().layer.name()};
    uses_.push_back({.layer = 0, .argument = 0});
    inputs_.emplace_back();
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      add_use(i);
      inputs_.back() = {{i, 0}};
    }
    return {{layers_.size(), 0}};
  }

  std::vector<Port> connect_as_listed() {
    std::vector<std::vector<Reference>> references;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const std::vector<Field> calls = layers_[i].calls.items();
      if (layers_[i].layer.type() == "InputLayer") {
        add_use(i);
        references.emplace_back();
        continue;
      }
      for (const Field& call : calls) {
        Arguments arguments(call);
        Use& use = add_use(i);
        use.call = call;
        if (arguments.inference) use.mode = nn::inference;
        if (model_.from_keras3() && call["kwargs"]["training"].flag()) use.mode = nn::training;
        // Keras 3 also spells out the masks that follow a tensor by themselves.
        use.own_mask = !arguments.masks.empty() && !model_.from_keras3();
        references.push_back(std::move(arguments.tensors));
      }
      // A model that was built on its own counts that as call 0.
      layers_[i].first_call = is_model(layers_[i].layer) ? 1 : 0;
    }
    references.push_back(Arguments(model_["output_layers"]).tensors);
    for (const std::vector<Reference>& list : references) {
      for (const Reference& reference : list) {
        if (reference.call == 0) member(reference.layer).first_call = 0;
      }
    }

    for (std::size_t use = 0; use < uses_.size(); ++use) {
      for (const Reference& reference : references[use]) inputs_[use].push_back(resolve(reference));
    }
    const Arguments given(model_["input_layers"]);
    for (const Reference& reference : given.tensors) {
      const std::size_t use = resolve(reference).step;
      if (uses_[use].argument) reject("input_layers lists '", reference.layer, "' twice");
      uses_[use].argument = network_.inputs.size();
      inputs_[use].clear();
      network_.inputs.push_back(input_of(layers_[uses_[use].layer].layer));
    }
    std::vector<Port> outputs;
    for (const Reference& reference : references.back()) {
      outputs.push_back(resolve(reference));
      network_.outputs.push_back(std::string(reference.layer) +
                                 (reference.index > 0 ? ":" + std::to_string(reference.index) : ""));
    }
    return outputs;
  }

  Port locate(const Port& port) const {
    const Use& use = uses_[port.step];
    if (use.argument && port.index > 0) reject("an input has no result ", port.index);
    return use.argument ? Port{Port::arguments, *use.argument} : Port{use.step, port.index};
  }

  /// The calls of a layer share one function, and with it their weights and states.
  Function function_of(const Use& use) {
    Member& called = layers_[use.layer];
    std::string unknown = use.own_mask ? "a mask argument" : "";
    if (model_.from_keras3()) {
      const auto op = within(called.layer.label(), [&] { return operator_call(called.layer, use.call); });
      if (op) return *op;
      unknown = unknown_argument(use.call);
    }
    if (!called.function) called.function = called.layer.build();
    if (*called.function && !unknown.empty())
      model_.importer().unsupported.insert(called.layer.type() + " with " + unknown);
    return *called.function;
  }

  void emit(std::size_t number) {
    Use& use = uses_[number];
    if (use.argument) return;
    const Member& called = layers_[use.layer];
    Function function = function_of(use);
    if (function && inputs_[number].empty()) reject(called.layer.label(), " is connected to no input");
    if (use.mode) {
      function = [inner = function, mode = *use.mode](Call& call) {
        call.mode = mode;
        return inner(call);
      };
    }
    for (Port& input : inputs_[number]) input = locate(input);
    use.step = network_.program.add(called.layer.label(), std::move(function), inputs_[number]);
  }

  const Layer& model_;
  std::vector<Member> layers_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
  std::vector<Use> uses_;
  std::vector<std::vector<Port>> inputs_;  // Of each use.
  Network network_;
};

Function nested_model(const Layer& layer) {
  return [network = std::make_shared<const Network>(NetworkBuilder(layer).build({}))](Call& c) {
    if (c.inputs.size() != network->inputs.size())
      reject("it has ", c.inputs.size(), " inputs; expected ", network->inputs.size());
    return network->program(c);
  };
}

constexpr auto model_layer_table = std::to_array<LayerClass>({
    {"Functional", nested_model},
    {"Model", nested_model},
    {"Sequential", nested_model},
});

}  // namespace

std::span<const LayerClass> model_layers() { return model_layer_table; }

void compile_layers(Definition& model, const TfjsOptions& options) {
  const Field topology = Field(&model.document, "the model")["modelTopology"];
  const std::string version = topology["keras_version"].text("");
  using Author = Importer::Author;
  Importer importer(model, version.starts_with("tfjs") ? Author::tfjs
                           : version.starts_with('3')  ? Author::keras3
                                                       : Author::keras2);
  if (version.starts_with("3."))
    std::from_chars(&version[2], version.data() + version.size(), importer.keras_minor);
  const Layer top(importer, topology["model_config"].otherwise(topology), true);
  if (!is_model(top)) check_supported({top.type()});
  Network network = NetworkBuilder(top).build(options);
  check_supported(importer.unsupported);
  model.program = std::move(network.program);
  model.inputs = std::move(network.inputs);
  model.outputs = std::move(network.outputs);
}

}  // namespace reel::io::tfjs
