#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <reel/detail/compilation.hpp>
#include <reel/io/file.hpp>
#include <reel/nn/module.hpp>

namespace reel::detail {
// Not in `io::onnx`, which would hide ONNX's own namespace from a program that uses `reel::io`.
struct OnnxDefinition;
}  // namespace reel::detail

namespace reel::io {

/// How an ONNX model is read.
struct OnnxOptions {
  /// Where the weights go. By default the thread's default device.
  Device device{};
  /// How much the file may ask for.
  Limits limits{};
  /// The values of the graph that the model gives in place of its own outputs. What they do not depend on is
  /// not run, and need not be supported.
  std::vector<std::string> outputs{};
  /// The values that the model takes as its first inputs. What only they depend on is not run. Those of the
  /// model's own inputs that a cut model still needs follow them.
  std::vector<std::string> inputs{};
  /// For a model that is read from memory: the folder of its external data, if it has any.
  std::filesystem::path data_folder{};
};

/// What an ONNX model expects as one of its inputs.
struct OnnxInput {
  /// That of the value in the graph.
  std::string name{};
  /// With -1 for a free size. Absent if the file does not say.
  std::optional<Shape> shape{};
  /// Another dtype is cast to this one, but never a float to an integer. Absent if the file does not say.
  std::optional<DType> dtype{};
};

/// A model from `load_onnx`. Its inputs, outputs and state have the names and layouts of the file.
class REEL_API OnnxModel : public nn::Module<OnnxModel> {
 public:
  /// What `forward` takes, in order.
  const std::vector<OnnxInput>& inputs() const;
  /// The names of what `forward` gives, in order.
  const std::vector<std::string>& outputs() const;
  /// The names of the values that its nodes compute, in order: where it can be cut.
  const std::vector<std::string>& values() const;
  /// The file's `metadata_props`.
  const std::map<std::string, std::string>& metadata() const;

  /// The tensors in the order of `inputs()`, each found by its input's name. Others are passed over.
  std::vector<Tensor> order_inputs(const NamedTensors& named) const;

  /// Runs the model on a tensor for each of `inputs()`.
  std::vector<Tensor> forward(std::vector<Tensor> tensors, nn::Mode mode) const;
  /// The same, with inputs and outputs under their names.
  NamedTensors forward(const NamedTensors& named, nn::Mode mode) const;
  /// Runs a model that has one input and one output.
  Tensor forward(Tensor x, nn::Mode mode) const;
  void members(nn::Visitor& visit) override;

 private:
  friend struct detail::OnnxDefinition;

  OnnxModel(std::shared_ptr<const detail::OnnxDefinition> definition, std::vector<Variable> variables);
  const detail::OnnxDefinition& definition() const;

  std::shared_ptr<const detail::OnnxDefinition> definition_;
  std::vector<Variable> variables_;  // One for each tensor in the file; undefined if it stays on the host.
  detail::ModelTraces traces_;
};

/// Reads an `.onnx` file, and its external data, which must lie in its folder or below. Unknown ops, domains,
/// attributes and types are all named in one `FileError`.
REEL_API OnnxModel load_onnx(const std::filesystem::path& path, const OnnxOptions& options = {});
/// The same from the bytes of such a file, which are not needed afterwards.
REEL_API OnnxModel load_onnx(std::span<const std::byte> bytes, const OnnxOptions& options = {});

/// How an ONNX model is written.
struct OnnxSaveOptions {
  /// Whether the weights go into a file beside the model even if it is within protobuf's limit of 2 GiB.
  bool external_data = false;
};

/// Writes the whole model that was loaded, also if it was cut, with its present weights in the file's types.
/// Whatever happens, `path` leads to either the old model or all of the new.
REEL_API void save_onnx(const std::filesystem::path& path, const OnnxModel& model,
                        const OnnxSaveOptions& options = {});

/// How a module or a function is exported.
struct OnnxExportOptions {
  /// The names of the inputs. By default "input", or "input_0", "input_1", ...
  std::vector<std::string> inputs{};
  /// The names of the outputs, in the same manner.
  std::vector<std::string> outputs{};
  /// Whether the first axis may have any size: that of the first example, and of each other that is as long.
  /// The function is then traced at three sizes, and must do the same at each. All other sizes are the
  /// examples'.
  bool free_batch = true;
  /// The file's `metadata_props`.
  std::map<std::string, std::string> metadata{};
  /// As in `OnnxSaveOptions`.
  bool external_data = false;
};

}  // namespace reel::io

namespace reel::detail {

REEL_API void export_onnx(const std::filesystem::path& path,
                          const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& f,
                          const std::vector<Tensor>& examples, const nn::ModuleBase* module,
                          const io::OnnxExportOptions& options);

template <class F>
const nn::ModuleBase* as_module(const F& f) {
  if constexpr (std::derived_from<F, nn::ModuleBase>) return &f;
  return nullptr;
}

}  // namespace reel::detail

namespace reel::io {

/// Writes what a module or a function computes from tensors like `examples`, in opset 18, and as atomically.
/// `f` takes a vector of tensors, and gives one tensor or a vector. Variables become initializers. A kernel
/// that ONNX cannot express, a write to a variable, and a read by the host of what depends on the inputs are
/// each an `InvalidArgument`.
template <class F>
void save_onnx(const std::filesystem::path& path, const F& f, const std::vector<Tensor>& examples,
               const OnnxExportOptions& options = {}) {
  const auto call = [&](const std::vector<Tensor>& x) { return std::vector<Tensor>{f(x)}; };
  detail::export_onnx(path, call, examples, detail::as_module(f), options);
}

/// The same for an `f` that takes one tensor.
template <class F, std::same_as<Tensor> Example>
void save_onnx(const std::filesystem::path& path, const F& f, const Example& example,
               const OnnxExportOptions& options = {}) {
  const auto call = [&](const std::vector<Tensor>& x) { return std::vector<Tensor>{f(x[0])}; };
  detail::export_onnx(path, call, {example}, detail::as_module(f), options);
}

}  // namespace reel::io
