#pragma once

#include <map>
#include <string>
#include <vector>

#include <reel/io/onnx.hpp>

#include "program.hpp"

/// The part of a model that never changes, and that its clones share.
struct reel::detail::OnnxDefinition {
  /// The module, with the constants that have a role moved to `device`.
  static io::OnnxModel instantiate(const std::shared_ptr<OnnxDefinition>& definition, const Device& device);
  /// The document, with the module's present weights.
  static io::onnx::Document document_of(const io::OnnxModel& model);

  io::onnx::Document document;
  io::onnx::Program program{};
  std::vector<io::OnnxInput> inputs{};
  /// `undefined` where the file does not say.
  std::vector<io::onnx::Type> input_types{};
  std::vector<std::string> outputs{};
  std::vector<std::string> values{};
  std::map<std::string, std::string> metadata{};
  std::int64_t max_loop_turns = 0;
};

namespace reel::io::onnx {

using Definition = detail::OnnxDefinition;

/// Fills in a `model` that has its document, and gives the constants their roles.
void compile(Definition& model, const OnnxOptions& options);

}  // namespace reel::io::onnx
