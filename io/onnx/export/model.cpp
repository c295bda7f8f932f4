// Traces a function, and writes its draft as a model.

#include <algorithm>

#include <protozero/pbf_writer.hpp>

#include <reel/default_device.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops.hpp>
#include <reel/storage.hpp>

#include "free_batch.hpp"

namespace reel::io::onnx {
namespace {

using protozero::pbf_writer;

constexpr std::string_view tracing_op = "tracing";
constexpr std::int64_t exported_ir_version = 8;

/// An input or output. Among its sizes, these two stand for free ones.
struct Signature {
  static constexpr std::int64_t batch = -1;
  static constexpr std::int64_t unknown = -2;
  Name name;
  TensorSpec spec;
};

void write_signature(pbf_writer& graph, Tag field, const Signature& value) {
  std::string sizes;
  for (const std::int64_t size : value.spec.shape) {
    std::string dimension;
    if (size >= 0) pbf_writer(dimension).add_int64(DimensionProto::dim_value, size);
    if (size == Signature::batch) pbf_writer(dimension).add_string(DimensionProto::dim_param, "batch");
    pbf_writer(sizes).add_message(ShapeProto::dim, dimension);
  }
  pbf_writer info(graph, field);
  info.add_string(ValueInfoProto::name, value.name);
  pbf_writer type(info, ValueInfoProto::type);
  pbf_writer tensor(type, TypeProto::tensor_type);
  tensor.add_enum(TensorTypeProto::elem_type, static_cast<int>(type_of(value.spec.dtype)));
  tensor.add_message(TensorTypeProto::shape, sizes);
}

void write_attribute(pbf_writer& node, const DraftAttribute& attribute) {
  using A = AttributeProto;
  constexpr std::array<Tag, 4> fields{A::i, A::f, A::s, A::ints};
  pbf_writer writer(node, NodeProto::attribute);
  writer.add_string(A::name, std::string(attribute.name));
  writer.add_int64(A::type, attribute_type(fields.at(attribute.value.index())));
  if (const auto* number = std::get_if<std::int64_t>(&attribute.value)) writer.add_int64(A::i, *number);
  if (const auto* real = std::get_if<float>(&attribute.value)) writer.add_float(A::f, *real);
  if (const auto* text = std::get_if<std::string_view>(&attribute.value))
    writer.add_string(A::s, std::string(*text));
  if (const auto* list = std::get_if<Integers>(&attribute.value)) {
    for (const std::int64_t number : *list) writer.add_int64(A::ints, number);
  }
}

void write_graph(pbf_writer& graph, const Draft& draft, std::vector<Constant>& constants) {
  graph.add_string(GraphProto::name, "main");
  for (const DraftNode& node : draft.nodes) {
    pbf_writer writer(graph, GraphProto::node);
    for (const Name& name : node.inputs) writer.add_string(NodeProto::input, name);
    for (const Name& name : node.outputs) writer.add_string(NodeProto::output, name);
    writer.add_string(NodeProto::op_type, std::string(node.op));
    for (const DraftAttribute& attribute : node.attributes) write_attribute(writer, attribute);
  }
  for (const DraftConstant& constant : draft.constants) {
    pbf_writer writer(graph, GraphProto::initializer);
    const Type type = type_of(constant.value.dtype());
    for (const std::int64_t size : constant.value.shape()) writer.add_int64(TensorProto::dims, size);
    writer.add_enum(TensorProto::data_type, static_cast<int>(type));
    writer.add_string(TensorProto::name, constant.name);
    writer.add_uint64(TensorProto::position, constants.size());
    constants.push_back({type, constant.value});
  }
}

class Exporter {
 public:
  using Callable = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  Exporter(const Callable& f, const std::vector<Tensor>& examples, const nn::ModuleBase* module,
           const OnnxExportOptions& options)
      : f_(f), examples_(examples), options_(options) {
    if (module == nullptr) return;
    for (const auto& [name, variable] : module->named_variables())
      variable_names_.emplace(variable.id(), name);
  }

  Document document() {
    const bool free = options_.free_batch && !examples_.empty() && examples_[0].rank() > 0;
    if (!free) return document_of(trace({}));
    if (examples_[0].shape(0) == 0) reject("the example has no samples");
    // None is 1, at which ops take short cuts.
    const std::int64_t largest = std::max<std::int64_t>(examples_[0].shape(0), 5);
    const std::array<SizedDraft, 3> traces{{{2, trace(2)}, {3, trace(3)}, {largest, trace(largest)}}};
    const DeviceScope scope(cpu());
    return document_of(with_free_batch(traces, inputs_[0].name));
  }

 private:
  Draft trace(std::optional<std::int64_t> batch) {
    std::vector<Tensor> arguments;
    for (const Tensor& x : examples_) {
      const bool batched = batch && x.rank() > 0 && x.shape(0) == examples_[0].shape(0);
      arguments.push_back(
          storage::alias(batched ? gather(x, arange(*batch, {.device = x.device()}) % x.shape(0)) : x));
    }
    const auto call = [&] {
      try {
        return f_(arguments);
      } catch (const InvalidArgument& error) {
        if (!batch || std::string_view(error.what()).starts_with(tracing_op)) throw;
        reject("at a batch size of ", *batch, ", which .free_batch = false would not try: ", error.what());
      }
    };
    detail::Graph graph = detail::capture(
        {.op = tracing_op, .variables_change = false, .common_kernels = true}, arguments, call);
    if (!graph.writes.empty())
      reject("the function writes to variable '", graph.writes[0].variable.name(), "', which a model cannot");
    if (graph.results.empty()) reject("the function gives no tensor");
    drop_dead_calls(graph);

    const DeviceScope scope(cpu());
    Draft draft;
    std::vector<TensorSpec> specs;
    specs.reserve(arguments.size());
    for (const Tensor& x : arguments) specs.push_back({x.shape(), x.dtype()});
    const std::vector<Name> inputs = note(inputs_, specs, options_.inputs, "input", draft, batch);
    specs.clear();
    for (const int result : graph.results) specs.push_back(graph[result].spec);
    add_graph(draft, graph, inputs, note(outputs_, specs, options_.outputs, "output", draft, batch),
              variable_names_);
    return draft;
  }

  /// Names the inputs or outputs of a trace, and frees those of their sizes that differ from the earlier
  /// traces'.
  static std::vector<Name> note(std::vector<Signature>& known, const std::vector<TensorSpec>& specs,
                                std::vector<Name> names, const Name& kind, Draft& draft,
                                std::optional<std::int64_t> batch) {
    if (!names.empty() && names.size() != specs.size())
      reject("there are ", names.size(), " names for ", specs.size(), " ", kind, "s");
    while (names.size() < specs.size())
      names.push_back(specs.size() == 1 ? kind : kind + "_" + std::to_string(names.size()));
    for (std::size_t i = 0; i < specs.size(); ++i) {
      if (names[i].empty() || draft.claim(names[i]) != names[i])
        reject("the name '", names[i], "' is empty, or given twice");
      if (i == known.size()) known.push_back({names[i], specs[i]});
      Shape& sizes = known[i].spec.shape;
      for (int axis = 0; axis < std::min(sizes.size(), specs[i].shape.size()); ++axis) {
        const std::int64_t size = specs[i].shape[axis];
        const bool was_batch = sizes[axis] == Signature::batch || (batch && sizes[axis] == *batch - 1);
        if (size != sizes[axis])
          sizes[axis] = size == batch && was_batch ? Signature::batch : Signature::unknown;
      }
    }
    return names;
  }

  Document document_of(const Draft& draft) const {
    Document document;
    pbf_writer model(document.skeleton);
    model.add_int64(ModelProto::ir_version, exported_ir_version);
    model.add_string(ModelProto::producer_name, "reel");
    {
      pbf_writer graph(model, ModelProto::graph);
      write_graph(graph, draft, document.constants);
      for (const Signature& input : inputs_) write_signature(graph, GraphProto::input, input);
      for (const Signature& output : outputs_) write_signature(graph, GraphProto::output, output);
    }
    pbf_writer(model, ModelProto::opset_import).add_int64(OperatorSetProto::version, exported_opset);
    for (const auto& [key, value] : options_.metadata) {
      pbf_writer entry(model, ModelProto::metadata_props);
      entry.add_string(EntryProto::key, key);
      entry.add_string(EntryProto::value, value);
    }
    return document;
  }

  const Callable& f_;
  const std::vector<Tensor>& examples_;
  const OnnxExportOptions& options_;
  std::map<std::uint64_t, Name> variable_names_;
  std::vector<Signature> inputs_;
  std::vector<Signature> outputs_;
};

}  // namespace
}  // namespace reel::io::onnx

void reel::detail::export_onnx(const std::filesystem::path& path,
                               const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& f,
                               const std::vector<Tensor>& examples, const nn::ModuleBase* module,
                               const io::OnnxExportOptions& options) {
  const NoGrad no_grad;
  const io::onnx::Document document =
      io::within("save_onnx", [&] { return io::onnx::Exporter(f, examples, module, options).document(); });
  write_document(path, document, {options.external_data});
}
