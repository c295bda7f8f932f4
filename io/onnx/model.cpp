#include <reel/io/onnx.hpp>

#include <algorithm>

#include <reel/default_device.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/cast.hpp>

#include "../model/inference.hpp"
#include "../reading.hpp"
#include "definition.hpp"

namespace reel::io {
namespace {

OnnxModel load_onnx_from(const std::filesystem::path& path, const onnx::Source& source,
                         const std::optional<ModelFolder>& folder, const OnnxOptions& options) try {
  const NoGrad no_grad;
  const Device device = detail::device_or_default(options.device);
  const DeviceScope scope(cpu());
  const auto model =
      std::make_shared<onnx::Definition>(onnx::Definition{read_document(source, folder, options.limits)});
  model->max_loop_turns = options.limits.max_loop_turns;
  onnx::compile(*model, options);
  return onnx::Definition::instantiate(model, device);
} catch (const Unsupported& unsupported) {
  refuse(path, "the model uses what Reel does not support: ", unsupported.what);
} catch (const InvalidArgument& error) {
  std::string start(std::min<std::uint64_t>(source.size, 64), '\0');
  if (!start.empty()) source.read(0, start.data(), start.size());
  // Protobuf has no signature, but writers start with the key of `ir_version`.
  if (!start.starts_with(onnx::ModelProto::ir_version * 8)) refuse_format(path, start, "an ONNX model");
  refuse(path, error.what());
}

onnx::Value onnx_argument(const OnnxInput& input, onnx::Type type, const Tensor& x, const Device& device) {
  if (input.shape && !fits(x.shape(), *input.shape))
    detail::fail("OnnxModel", "input '", input.name, "' has shape ", x.shape(), "; expected ", *input.shape);
  if (type == onnx::Type::undefined) type = onnx::type_of(x.dtype());
  const onnx::TypeInfo& info = info_of(type);
  if (dtypes::complexes.contains(x.dtype()) ||
      (dtypes::differentiable.contains(x.dtype()) && !dtypes::floats.contains(info.held)))
    detail::fail("OnnxModel", "input '", input.name, "' is ", x.dtype(), "; expected ", info.stored.name());
  // Only the host computes in int64, so that need not go to a GPU before it is used there.
  return {converted(info.held == DType::int64 ? x : x.to(device), type), type};
}

}  // namespace

OnnxModel::OnnxModel(std::shared_ptr<const onnx::Definition> definition, std::vector<Variable> variables)
    : definition_(std::move(definition)), variables_(std::move(variables)) {}

const onnx::Definition& OnnxModel::definition() const {
  if (definition_ == nullptr) detail::fail("OnnxModel", "the model was moved from");
  return *definition_;
}

const std::vector<OnnxInput>& OnnxModel::inputs() const { return definition().inputs; }

const std::vector<std::string>& OnnxModel::outputs() const { return definition().outputs; }

const std::vector<std::string>& OnnxModel::values() const { return definition().values; }

const std::map<std::string, std::string>& OnnxModel::metadata() const { return definition().metadata; }

std::vector<Tensor> OnnxModel::order_inputs(const NamedTensors& named) const {
  std::vector<Tensor> tensors;
  for (const OnnxInput& input : inputs()) {
    const auto found = named.find(input.name);
    if (found == named.end())
      detail::fail("OnnxModel", "there is no tensor for the input '", input.name, "'");
    tensors.push_back(found->second);
  }
  return tensors;
}

std::vector<Tensor> OnnxModel::forward(std::vector<Tensor> tensors, nn::Mode mode) const {
  const onnx::Definition& model = definition();
  if (tensors.size() != model.inputs.size())
    detail::fail("OnnxModel", "the model takes ", model.inputs.size(), " inputs, and was given ",
                 tensors.size());
  const auto weight = std::ranges::find_if(variables_, &Variable::defined);
  const Device device = weight != variables_.end() ? weight->device()
                        : tensors.empty()          ? default_device()
                                                   : tensors[0].device();
  return run_model(traces_.get(), variables_, std::move(tensors), mode, [&](std::vector<Tensor> x) {
    onnx::Values arguments;
    for (std::size_t i = 0; i < x.size(); ++i)
      arguments.push_back(onnx_argument(model.inputs[i], model.input_types[i], x[i], device));
    x.clear();
    onnx::Run run{mode, device, model.document.constants, variables_, model.max_loop_turns};
    for (onnx::Value& result : model.program(run, std::move(arguments))) {
      if (!result.tensor.defined())
        detail::fail("OnnxModel", "the output '", model.outputs[x.size()], "' is not a tensor");
      result.make_channels_first();
      x.push_back(cast(result.tensor.to(device), info_of(result.type).stored.dtype));
    }
    return x;
  });
}

NamedTensors OnnxModel::forward(const NamedTensors& named, nn::Mode mode) const {
  const std::vector<Tensor> tensors = forward(order_inputs(named), mode);
  NamedTensors results;
  for (std::size_t i = 0; i < tensors.size(); ++i) results.emplace(outputs()[i], tensors[i]);
  return results;
}

Tensor OnnxModel::forward(Tensor x, nn::Mode mode) const {
  if (outputs().size() != 1)
    detail::fail("OnnxModel", "the model has ", outputs().size(),
                 " outputs; call it with a vector of tensors");
  return forward(std::vector{std::move(x)}, mode)[0];
}

void OnnxModel::members(nn::Visitor& visit) {
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const onnx::Constant& constant = definition_->document.constants[i];
    list_weight(visit, constant.name, constant.role, variables_[i]);
  }
}

OnnxModel load_onnx(const std::filesystem::path& path, const OnnxOptions& options) {
  const InputFile file(path);
  return load_onnx_from(path, {file.size(), std::bind_front(&InputFile::read, &file)}, ModelFolder(path),
                        options);
}

OnnxModel load_onnx(std::span<const std::byte> bytes, const OnnxOptions& options) {
  const std::filesystem::path name = "(a model in memory)";
  const InputFile file(bytes, name);
  return load_onnx_from(
      name, {file.size(), std::bind_front(&InputFile::read, &file)},
      options.data_folder.empty() ? std::nullopt : std::optional(ModelFolder(options.data_folder / name)),
      options);
}

void save_onnx(const std::filesystem::path& path, const OnnxModel& model, const OnnxSaveOptions& options) {
  const NoGrad no_grad;
  write_document(path, onnx::Definition::document_of(model), options);
}

}  // namespace reel::io

namespace reel::detail {

io::OnnxModel OnnxDefinition::instantiate(const std::shared_ptr<OnnxDefinition>& definition,
                                          const Device& device) {
  std::vector<Variable> variables;
  for (io::onnx::Constant& constant : definition->document.constants)
    variables.push_back(io::variable_for(constant.name, constant.role, constant.value, device));
  return {definition, std::move(variables)};
}

io::onnx::Document OnnxDefinition::document_of(const io::OnnxModel& model) {
  io::onnx::Document document = model.definition().document;
  for (std::size_t i = 0; i < document.constants.size(); ++i) {
    if (model.variables_[i].defined()) document.constants[i].value = model.variables_[i].value();
  }
  return document;
}

}  // namespace reel::detail
