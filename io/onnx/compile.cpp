// Turns the graphs of a model into programs. A function is inlined at each call. A subgraph is a program of
// its own, which takes what it reads of the graphs around it as further arguments.

#include <algorithm>
#include <unordered_map>

#include "definition.hpp"
#include "op.hpp"
#include "usage.hpp"

namespace reel::io::onnx {
namespace {

using Names = std::vector<std::string_view>;
using Opsets = std::map<std::string_view, std::int64_t>;

std::string_view domain_named(std::string_view name) { return name == "ai.onnx" ? "" : name; }

Names names_of(const Message& graph, Tag field, Tag name = ValueInfoProto::name) {
  Names names;
  for (const Message& item : graph.messages(field)) names.push_back(item.text(name));
  return names;
}

/// The names that a node reads: its inputs, and what its subgraphs take from outside.
Names names_read_by(const Message& node) {
  Names names = node.texts(NodeProto::input);
  for (const Message& attribute : node.messages(NodeProto::attribute)) {
    const Message graph = attribute[AttributeProto::g];
    Names read = names_of(graph, GraphProto::output);
    std::set<std::string_view> own;
    const auto define = [&](const Names& defined) { own.insert(defined.begin(), defined.end()); };
    define(names_of(graph, GraphProto::input));
    define(names_of(graph, GraphProto::initializer, TensorProto::name));
    for (const Message& inner : graph.messages(GraphProto::node)) {
      define(inner.texts(NodeProto::output));
      std::ranges::copy(names_read_by(inner), std::back_inserter(read));
    }
    std::ranges::copy_if(read, std::back_inserter(names),
                         [&](std::string_view name) { return !own.contains(name); });
  }
  return names;
}

/// The nodes that `roots` depend on, each after its inputs. Nothing need compute the names that are `given`.
std::vector<Message> needed_nodes(const std::vector<Message>& nodes, const Names& roots,
                                  const Names& given = {}) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view name : nodes[i].texts(NodeProto::output)) {
      if (!name.empty() && !producers.emplace(name, i).second) reject("two nodes compute '", name, "'");
    }
  }
  for (const std::string_view name : given) producers.erase(name);
  const auto sources_of = [&](const Names& names) {
    std::vector<Port> sources;
    for (const std::string_view name : names) {
      if (const auto found = producers.find(name); found != producers.end())
        sources.push_back({found->second});
    }
    return sources;
  };
  std::vector<std::vector<Port>> inputs;
  inputs.reserve(nodes.size());
  for (const Message& node : nodes) inputs.push_back(sources_of(names_read_by(node)));
  const Order order = sort_nodes(inputs, sources_of(roots));
  if (order.cycle)
    reject("the graph has a cycle through '", nodes[*order.cycle].text(NodeProto::output), "'");
  std::vector<Message> sorted;
  sorted.reserve(order.nodes.size());
  for (const std::size_t node : order.nodes) sorted.push_back(nodes[node]);
  return sorted;
}

struct Block;

/// What a name stands for: a value in a block, a constant, or else an absent input.
struct Symbol {
  Block* block = nullptr;
  Port port = Program::absent;
  /// Its number in the `Usage`.
  std::size_t vertex = 0;
  /// A `TensorProto`, which is read anew at each use, and the name that it was first given.
  std::optional<Message> constant{};
  std::string_view name{};
};

/// A program in the making.
struct Block {
  std::shared_ptr<Program> program = std::make_shared<Program>();
  std::size_t arguments = 0;
  /// Values of other blocks, which are its last arguments.
  std::vector<Symbol> captures{};
};

/// A graph, or one call of a function.
struct Scope {
  Block& block;
  const Opsets& opsets;
  /// Those of the call.
  const Attributes& attributes;
  int depth = 0;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, Symbol> symbols{};
};

class Compiler {
 public:
  Compiler(Definition& model, const OnnxOptions& options)
      : model_(model), options_(options), file_(model.document.skeleton) {}

  void compile() {
    if (!file_.has(ModelProto::graph)) reject("it has no graph");
    if (!file_.has(ModelProto::opset_import))
      reject("it names no opset, which comes last; the file may be truncated");
    for (const Message& entry : file_.messages(ModelProto::metadata_props))
      model_.metadata.emplace(entry.text(EntryProto::key), entry.text(EntryProto::value));
    for (const Message& function : file_.messages(ModelProto::functions))
      functions_[{domain_named(function.text(FunctionProto::domain)), function.text(FunctionProto::name),
                  function.text(FunctionProto::overload)}] = function;
    compile_main(file_[ModelProto::graph], opsets_of(file_, ModelProto::opset_import, {}));
    check_supported(unsupported_);
    usage_.assign_roles(model_.document.constants);
  }

 private:
  template <class F>
  void attempt(const F& f) try {
    f();
  } catch (const Unsupported& unsupported) {
    unsupported_.insert(unsupported.what);
  }

  Opsets opsets_of(const Message& owner, Tag field, Opsets opsets) {
    for (const Message& entry : owner.messages(field))
      opsets[domain_named(entry.text(OperatorSetProto::domain))] = entry.integer(OperatorSetProto::version);
    if (opsets.contains("") && opsets[""] > newest_opset)
      unsupported_.insert(detail::join({"opset ", opsets[""]}));
    return opsets;
  }

  void compile_main(const Message& graph, const Opsets& opsets) {
    Block block;
    const Attributes none;
    Scope scope{block, opsets, none};
    add_initializers(scope, graph);
    const Names starts(options_.inputs.begin(), options_.inputs.end());
    const Names ends = options_.outputs.empty() ? names_of(graph, GraphProto::output)
                                                : Names(options_.outputs.begin(), options_.outputs.end());
    if (ends.empty()) reject("the graph has no outputs");
    const std::vector<Message> nodes = needed_nodes(graph.messages(GraphProto::node), ends, starts);

    std::set<std::string_view> needed(ends.begin(), ends.end());
    for (const Message& node : nodes) {
      std::ranges::copy(names_read_by(node), std::inserter(needed, needed.end()));
      for (const std::string_view name : node.texts(NodeProto::output)) {
        if (!name.empty() && node.text(NodeProto::op_type) != "Constant") model_.values.emplace_back(name);
      }
    }
    std::map<std::string_view, Message> types;
    for (const Tag field : {GraphProto::value_info, GraphProto::output, GraphProto::input}) {
      for (const Message& value : graph.messages(field))
        types[value.text(ValueInfoProto::name)] = value[ValueInfoProto::type];
    }
    for (const std::string_view name : starts) {
      if (std::ranges::count(starts, name) > 1) reject("the inputs name '", name, "' twice");
      if (!needed.contains(name)) reject("the outputs depend on no value '", name, "'");
      add_input(scope, name, types[name]);
    }
    const bool is_cut = !starts.empty() || !options_.outputs.empty();
    for (const std::string_view name : names_of(graph, GraphProto::input)) {
      if (!scope.symbols.contains(name) && (!is_cut || needed.contains(name)))
        add_input(scope, name, types[name]);
    }
    for (const std::string_view name : ends) check_is_tensor(name, types[name]);
    model_.outputs.assign(ends.begin(), ends.end());
    finish(scope, nodes, ends);
    model_.program = std::move(*block.program);
  }

  bool check_is_tensor(std::string_view name, const Message& type) {
    if (type.has(TypeProto::tensor_type)) return true;
    if (!type.bytes().empty())
      unsupported_.insert(detail::join({"the input or output '", name, "', which is not a tensor"}));
    return false;
  }

  void add_input(Scope& scope, std::string_view name, const Message& type) {
    add_argument(scope, name);
    OnnxInput& input = model_.inputs.emplace_back(OnnxInput{std::string(name)});
    model_.input_types.push_back(Type::undefined);
    if (!check_is_tensor(name, type)) return;
    const Message tensor = type[TypeProto::tensor_type];
    attempt([&] {
      model_.input_types.back() = supported_type(tensor.integer(TensorTypeProto::elem_type));
      input.dtype = info_of(model_.input_types.back()).stored.dtype;
    });
    if (!tensor.has(TensorTypeProto::shape)) return;
    Shape& shape = input.shape.emplace();
    for (const Message& size : tensor[TensorTypeProto::shape].messages(ShapeProto::dim))
      shape.push_back(size.has(DimensionProto::dim_value)
                          ? std::max<std::int64_t>(size.integer(DimensionProto::dim_value), -1)
                          : -1);
  }

  void add_argument(Scope& scope, std::string_view name) {
    scope.symbols[name] = {&scope.block, {Port::arguments, ++scope.block.arguments}, usage_.add_input()};
  }

  void add_initializers(Scope& scope, const Message& graph) {
    if (graph.has(GraphProto::sparse_initializer)) check_supported({"sparse initializers"});
    for (const Message& tensor : graph.messages(GraphProto::initializer))
      scope.symbols[tensor.text(TensorProto::name)] = {.constant = tensor,
                                                       .name = tensor.text(TensorProto::name)};
  }

  void finish(Scope& scope, const std::vector<Message>& nodes, const Names& outputs) {
    for (const Message& node : nodes) add_node(scope, node);
    std::vector<Port> results;
    for (const std::string_view name : outputs) results.push_back(bring(scope.block, find(scope, name)).port);
    scope.block.program->schedule.finish(results);
  }

  static Symbol find(const Scope& scope, std::string_view name) {
    if (name.empty()) return {};
    for (const Scope* next = &scope; next != nullptr; next = next->outer) {
      if (const auto found = next->symbols.find(name); found != next->symbols.end()) return found->second;
    }
    reject("the graph has no value '", name, "'");
  }

  /// The same value within `block`.
  Symbol bring(Block& block, const Symbol& symbol) {
    if (symbol.constant) return read_constant(block, *symbol.constant, symbol.name);
    if (symbol.block == nullptr || symbol.block == &block) return symbol;
    auto known = std::ranges::find_if(block.captures, [&](const Symbol& other) {
      return other.block == symbol.block && other.port == symbol.port;
    });
    if (known == block.captures.end()) known = block.captures.insert(known, symbol);
    const auto position = static_cast<std::size_t>(known - block.captures.begin());
    return {&block, {Port::arguments, block.arguments + 1 + position}, symbol.vertex};
  }

  Symbol read_constant(Block& block, const Message& tensor, std::string_view name) {
    Symbol symbol;
    attempt([&] {
      const std::size_t position = position_of(tensor);
      // Subgraphs may repeat each other's names.
      if (std::string& own = model_.document.constants[position].name; own.empty())
        own = constant_names_.emplace(name).second ? std::string(name) : detail::join({name, "#", position});
      const auto read = [position](Call& c) {
        const Variable& variable = c.run.variables[position];
        Values value{{variable.defined() ? variable.value() : c.run.constants[position].value,
                      c.run.constants[position].type}};
        if (variable.defined()) value[0].variable = &variable;
        return value;
      };
      block.program->steps.push_back({std::string(name), read, "", moves});
      symbol = {&block, {block.program->schedule.add({})}, usage_.add_constant(position)};
    });
    return symbol;
  }

  static Attributes attributes_of(const Scope& scope, const Message& node) {
    Attributes attributes;
    for (const Message& attribute : node.messages(NodeProto::attribute)) {
      const std::string_view name = attribute.text(AttributeProto::name);
      const std::string_view reference = attribute.text(AttributeProto::ref_attr_name);
      if (reference.empty()) attributes[name] = attribute;
      if (!reference.empty() && scope.attributes.contains(reference))
        attributes[name] = scope.attributes.at(reference);
    }
    return attributes;
  }

  void add_node(Scope& scope, const Message& proto) {
    if (++nodes_ > options_.limits.max_nodes)
      reject("it has more nodes than max_nodes, which is ", options_.limits.max_nodes);
    const std::string_view domain = domain_named(proto.text(NodeProto::domain));
    const std::string_view type = proto.text(NodeProto::op_type);
    const std::string op = detail::join({domain, domain.empty() ? "" : ".", type});
    Node node;
    node.op = op;
    node.opset = scope.opsets.contains(domain) ? scope.opsets.at(domain) : 0;
    node.producer = producer_;
    node.attributes = attributes_of(scope, proto);
    node.outputs = proto.texts(NodeProto::output);
    const std::string label = detail::join(
        {"node '", proto.has(NodeProto::name) ? proto.text(NodeProto::name) : proto.text(NodeProto::output),
         "' (", type, ")"});
    const auto function = functions_.find({domain, type, proto.text(NodeProto::overload)});
    std::vector<Symbol> results;
    within(label, [&] {
      attempt([&] {
        const Names inputs = proto.texts(NodeProto::input);
        if (function != functions_.end()) {
          results = inline_call(scope, function->second, node, inputs);
        } else if (op == "Constant" && node.has("value") && node.attributes.size() == 1) {
          results = {{.constant = node.attributes["value"][AttributeProto::t],
                      .name = proto.text(NodeProto::output)}};
        } else {
          results = add_step(scope, label, node, inputs);
        }
      });
    });
    results.resize(node.outputs.size());
    // A value at which the user starts the model stays an input.
    for (std::size_t i = 0; i < results.size(); ++i) scope.symbols.emplace(node.outputs[i], results[i]);
  }

  std::vector<Symbol> add_step(Scope& scope, const std::string& label, Node& node, const Names& inputs) {
    const auto row = ops_.find(node.op);
    if (row == ops_.end()) throw Unsupported{std::string(node.op)};
    if (node.opset == 0) reject("the model names no opset for its domain");
    Step step{label, {}, letters_for(node, row->second->inputs, inputs)};
    std::vector<Symbol> sources;
    for (const std::string_view name : inputs) sources.push_back(find(scope, name));
    bool has_subgraph = false;
    node.inputs = inputs.size();
    node.traits = row->second->traits;
    node.compile = [&](const Message& graph) {
      has_subgraph = true;
      return compile_subgraph(scope, graph, sources, sources.size() - inputs.size());
    };
    step.function = row->second->make(node);
    step.traits = node.traits;
    for (const std::string_view name : node.unread())
      unsupported_.insert(detail::join({node.op, " with the attribute ", name}));

    std::vector<Port> ports;
    std::vector<std::size_t> vertices;
    for (const Symbol& source : sources) {
      const Symbol local = bring(scope.block, source);
      ports.push_back(local.port);
      vertices.push_back(local.vertex);
    }
    const std::size_t vertex =
        usage_.add_node(std::move(vertices), step.letters, has_subgraph || (step.traits & random) != 0);
    scope.block.program->steps.push_back(std::move(step));
    const std::size_t number = scope.block.program->schedule.add(ports);
    std::vector<Symbol> results;
    while (results.size() < node.outputs.size())
      results.push_back({&scope.block, {number, results.size()}, vertex});
    return results;
  }

  int deeper(const Scope& scope) const {
    if (scope.depth >= options_.limits.max_nesting)
      reject("functions and subgraphs are nested more deeply than max_nesting, which is ",
             options_.limits.max_nesting);
    return scope.depth + 1;
  }

  /// Adds what the graph captures to the `sources` of its node.
  Subgraph compile_subgraph(const Scope& outer, const Message& graph, std::vector<Symbol>& sources,
                            std::size_t first_capture) {
    Block block;
    Scope scope{block, outer.opsets, outer.attributes, deeper(outer), &outer};
    add_initializers(scope, graph);
    for (const std::string_view name : names_of(graph, GraphProto::input)) {
      if (!scope.symbols.contains(name)) add_argument(scope, name);
    }
    const Names outputs = names_of(graph, GraphProto::output);
    finish(scope, needed_nodes(graph.messages(GraphProto::node), outputs), outputs);
    sources.insert(sources.end(), block.captures.begin(), block.captures.end());
    return {block.program, block.arguments, outputs.size(), first_capture, block.captures.size()};
  }

  std::vector<Symbol> inline_call(const Scope& caller, const Message& function, Node& node,
                                  const Names& inputs) {
    for (const Message& fallback : function.messages(FunctionProto::attribute_proto))
      node.attributes.emplace(fallback.text(AttributeProto::name), fallback);
    const Opsets opsets = opsets_of(function, FunctionProto::opset_import, caller.opsets);
    Scope scope{caller.block, opsets, node.attributes, deeper(caller)};
    const Names formals = function.texts(FunctionProto::input);
    Names outputs = function.texts(FunctionProto::output);
    if (inputs.size() > formals.size() || node.outputs.size() > outputs.size())
      reject("it has more inputs or outputs than its function");
    for (std::size_t i = 0; i < formals.size(); ++i)
      scope.symbols[formals[i]] = find(caller, i < inputs.size() ? inputs[i] : "");
    outputs.resize(node.outputs.size());
    for (const Message& inner : needed_nodes(function.messages(FunctionProto::node), outputs))
      add_node(scope, inner);
    std::vector<Symbol> results;
    for (const std::string_view name : outputs) results.push_back(find(scope, name));
    return results;
  }

  Definition& model_;
  const OnnxOptions& options_;
  Message file_;
  std::string_view producer_ = file_.text(ModelProto::producer_name);
  std::map<std::string_view, const Op*> ops_ = all_ops();
  /// By domain, name and overload.
  std::map<std::array<std::string_view, 3>, Message> functions_;
  Usage usage_;
  std::set<std::string> constant_names_;
  std::set<std::string> unsupported_;
  std::int64_t nodes_ = 0;
};

}  // namespace

void compile(Definition& model, const OnnxOptions& options) { Compiler(model, options).compile(); }

}  // namespace reel::io::onnx
