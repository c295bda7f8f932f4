#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reel/io/tfjs.hpp>

#include "json.hpp"
#include "program.hpp"
#include "weights.hpp"

namespace reel::io::tfjs {

/// The part of a model that never changes, and that its clones share.
struct Definition {
  explicit Definition(std::shared_ptr<const Json> parsed) : document(*parsed), owner_(std::move(parsed)) {}

  /// All of model.json, for saving.
  const Json& document;
  /// Only those without a role keep their value here.
  std::vector<Weight> weights;
  Program program;
  std::vector<TfjsInput> inputs;
  std::vector<std::string> outputs;
  /// The size of `Call::states`.
  std::size_t states = 0;

 private:
  /// A pointer, since `Json` is incomplete here.
  std::shared_ptr<const Json> owner_;
};

/// These fill in a `model` that has its document and weights, and give the weights their roles.
void compile_layers(Definition& model, const TfjsOptions& options);
void compile_graph(Definition& model, const TfjsOptions& options);

/// "name:1" as its parts. Without a number it is 0.
std::pair<std::string_view, std::size_t> split_index(std::string_view reference);

}  // namespace reel::io::tfjs
