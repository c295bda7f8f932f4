#pragma once

#include <map>
#include <string>
#include <vector>

#include <reel/io/onnx.hpp>

#include "program.hpp"

namespace reel::io::onnx {

/// The part of a model that never changes, and that its clones share.
struct Definition {
  /// The module, with the constants that have a role moved to `device`.
  static OnnxModel instantiate(const std::shared_ptr<Definition>& definition, const Device& device);
  /// The document, with the module's present weights.
  static Document document_of(const OnnxModel& model);

  Document document;
  Program program{};
  std::vector<OnnxInput> inputs{};
  /// `undefined` where the file does not say.
  std::vector<Type> input_types{};
  std::vector<std::string> outputs{};
  std::vector<std::string> values{};
  std::map<std::string, std::string> metadata{};
  std::int64_t max_loop_turns = 0;
};

/// Fills in a `model` that has its document, and gives the constants their roles.
void compile(Definition& model, const OnnxOptions& options);

}  // namespace reel::io::onnx
