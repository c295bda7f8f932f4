#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <reel/nn/conv.hpp>
#include <reel/nn/pool.hpp>
#include <reel/nn/upsample.hpp>

#include "../weights.hpp"

namespace reel::io::tfjs {

/// A Sequential of TensorFlow.js, while it is written. One of Reel's layers may become several, or none.
class LayerList {
 public:
  /// An option or a weight, by its name in Keras.
  template <class T>
  using Named = std::initializer_list<std::pair<std::string_view, T>>;

  LayerList(const Tensor& example, bool free_sizes);

  /// Appends a layer. Undefined weights are left out.
  void add(const std::string& type, Named<Json> options = {}, Named<Tensor> weights = {});
  /// Appends a Reshape to `sizes`, in which -1 is the rest.
  void reshape(const Dims& sizes);
  void write(const std::filesystem::path& path) const;

  /// The shapes around the layer of Reel that is being written, for the example.
  Shape before;
  Shape after;
  /// Whether the spatial sizes among those may be others.
  bool any_size;

 private:
  Json layers_ = Json::array();
  std::vector<Weight> weights_;
};

/// `sizes`, with null for -1.
Json with_nulls(const Dims& sizes);

/// The layers with windows, whose rank is that of their input.
void add_conv(LayerList& list, const Tensor& weight, const Tensor& bias, const nn::ConvOptions& options);
void add_conv_transpose(LayerList& list, const Tensor& weight, const Tensor& bias,
                        const nn::ConvTransposeOptions& options);
void add_max_pool(LayerList& list, const Dims& size, const PoolOptions& options);
void add_avg_pool(LayerList& list, const Dims& size, const nn::AvgPoolOptions& options);
/// `kind` is "Max" or "Average".
void add_global_pool(LayerList& list, const std::string& kind);
void add_upsample(LayerList& list, const Dims& factors, const nn::UpsampleOptions& options);

}  // namespace reel::io::tfjs
