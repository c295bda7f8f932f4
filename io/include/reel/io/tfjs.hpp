#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <reel/detail/compilation.hpp>
#include <reel/io/file.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/sequential.hpp>

namespace reel::io {

namespace tfjs {
struct Definition;
}

/// How a TensorFlow.js model is read.
struct TfjsOptions {
  /// Where the weights go. By default the thread's default device.
  Device device{};
  /// How much the file may ask for.
  Limits limits{};
  /// The layers or nodes whose results the model gives in place of its own: "name", or "name:1" for a second
  /// result. What they do not depend on is not run, and need not be supported.
  std::vector<std::string> outputs{};
  /// The layers or nodes whose results the model takes as its first inputs, named in the same way. What only
  /// they depend on is not run. Those of the model's own inputs that are still needed follow them.
  std::vector<std::string> inputs{};
};

/// The bytes of a model's weight shards, under the names that its `model.json` has for them.
using TfjsShards = std::map<std::string, std::span<const std::byte>>;

/// What a model expects as one of its inputs.
struct TfjsInput {
  /// That of its layer or node.
  std::string name{};
  /// With -1 for any size. Absent if even the rank is free.
  std::optional<Shape> shape{};
  /// An input of another dtype is cast to this one.
  DType dtype = DType::float32;
  /// Its key in the signature of a graph-model; else empty.
  std::string key{};
};

/// A layers-model or graph-model of TensorFlow.js, from `load_tfjs`. Its state has the names and layouts of
/// the file.
class REEL_API TfjsModel : public nn::Module<TfjsModel> {
 public:
  /// What `forward` takes, in order.
  const std::vector<TfjsInput>& inputs() const;
  /// The names of what `forward` gives, in order.
  const std::vector<std::string>& outputs() const;

  /// The tensors in the order of `inputs()`, each found by its input's name or key. Others are passed over.
  std::vector<Tensor> order_inputs(const NamedTensors& named) const;

  /// Runs the model on a tensor for each of `inputs()`.
  std::vector<Tensor> forward(std::vector<Tensor> tensors, nn::Mode mode) const;
  /// Runs a model that has one input and one output.
  Tensor forward(Tensor x, nn::Mode mode) const;
  void members(nn::Visitor& visit) override;

  /// Makes stateful recurrent layers start from zeros again. They carry their state from call to call, so a
  /// model that has any is for one thread at a time.
  void reset_states();
  /// Whether it has any such layer.
  bool is_stateful() const noexcept { return !states_.empty(); }

 private:
  friend REEL_API TfjsModel load_tfjs(const std::filesystem::path& path, const TfjsOptions& options);
  friend REEL_API TfjsModel load_tfjs(std::span<const std::byte> json, const TfjsShards& shards,
                                      const TfjsOptions& options);
  friend REEL_API void save_tfjs(const std::filesystem::path& path, const TfjsModel& model);

  TfjsModel(const std::shared_ptr<tfjs::Definition>& definition, const Device& device);
  const tfjs::Definition& definition() const;

  std::shared_ptr<const tfjs::Definition> definition_;
  std::vector<Variable> variables_;  // One for each weight in the file; undefined if no step reads it.
  mutable std::vector<Tensor> states_;
  detail::ModelTraces traces_;
};

/// Reads a `model.json` and the weight shards that it names, which must lie in its folder or below. Control
/// flow and unknown ops or layers are all named in one `FileError`.
REEL_API TfjsModel load_tfjs(const std::filesystem::path& path, const TfjsOptions& options = {});
/// The same from the bytes of those files, which are not needed afterwards.
REEL_API TfjsModel load_tfjs(std::span<const std::byte> json, const TfjsShards& shards,
                             const TfjsOptions& options = {});

/// Writes the whole model that was loaded, with its present weights and without quantization, as `path` and
/// one shard beside it. The folder is made if need be. Whatever happens, `path` leads to either the old model
/// or all of the new.
REEL_API void save_tfjs(const std::filesystem::path& path, const TfjsModel& model);

/// How a `Sequential` is written for TensorFlow.js.
struct TfjsExportOptions {
  /// Whether the spatial sizes of the input, or the length of a row of tokens, may differ from the example's.
  bool any_size = false;
};

/// Writes standard layers as a layers-model, in the same manner. `example` is a batch that the model takes,
/// which tells the input's shape and dtype. A layer that TensorFlow.js cannot express is an `InvalidArgument`
/// that gives its position.
REEL_API void save_tfjs(const std::filesystem::path& path, const nn::Sequential& model, const Tensor& example,
                        const TfjsExportOptions& options = {});

}  // namespace reel::io
