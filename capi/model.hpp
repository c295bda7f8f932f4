#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <reel/detail/compilation.hpp>
#include <reel/io/onnx.hpp>
#include <reel/io/tfjs.hpp>
#include <reel/precision.hpp>

#include "handles.hpp"

namespace reel::capi {

/// A loaded model of either format, with where and how it runs.
class Model {
 public:
  using Loaded = std::variant<io::OnnxModel, io::TfjsModel>;

  struct Input {
    std::string name;
    std::optional<Shape> shape;
    std::optional<DType> dtype;
  };

  Model(Loaded loaded, Device device, Precision precision);

  nn::ModuleBase& module();
  const Device& device() const noexcept { return device_; }
  Precision precision() const noexcept { return precision_; }
  const std::vector<Input>& inputs() const noexcept { return inputs_; }
  const std::vector<std::string>& outputs() const;

  /// Checks the handles, and puts their tensors into `to`, which has a place for each of `inputs()`.
  void gather_inputs(const Call& call, reel_tensor* const* handles, std::size_t count,
                     std::span<Tensor> to) const;
  std::vector<Tensor> forward(std::span<const Tensor> x, nn::Mode mode) const;
  /// `forward` in inference mode, which on a real-time device needs no malloc once it is warm.
  void infer(std::span<const Tensor> x, std::span<Tensor> y) const;

  void save(const std::filesystem::path& path) const;
  void reset_states();

 private:
  bool run_traced(std::span<const Tensor> x, std::span<Tensor> y) const;

  Loaded loaded_;
  Device device_;
  Precision precision_;
  std::vector<Input> inputs_;
  detail::ModelTraces traces_;
};

}  // namespace reel::capi

struct reel_model {
  std::shared_ptr<reel::capi::Model> model;
};
