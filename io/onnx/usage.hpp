#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "document.hpp"

namespace reel::io::onnx {

/// A file does not say which of its constants were parameters, so their use has to tell. This follows the
/// values of all graphs, without their shapes.
class Usage {
 public:
  Usage();

  /// Each of these gives a number that stands for the results.
  std::size_t add_input();
  std::size_t add_constant(std::size_t position);
  /// `letters` are those of `Op::inputs`. A node `varies` by itself if it is random, or runs a subgraph.
  std::size_t add_node(std::vector<std::size_t> inputs, std::string letters, bool varies);

  /// Gives a role to each constant that was added, unless it is to stay on the host.
  void assign_roles(std::vector<Constant>& constants);

 private:
  /// The uses to which a value, or a constant function of it, is put.
  struct Uses {
    bool as_data = false;
    bool on_host = false;
    bool as_weight = false;
    bool as_operand = false;
    bool as_statistic = false;

    void include(const Uses& other);
    Role role_of(const Tensor& value) const;
  };

  struct Vertex {
    /// Whether it depends on the elements of an input, or on chance.
    bool varies = false;
    std::optional<std::size_t> constant{};
    std::vector<std::size_t> inputs{};
    std::string letters{};
    Uses uses{};
  };

  std::size_t add(Vertex vertex);

  /// Number 0 stands for an absent input.
  std::vector<Vertex> vertices_;
};

}  // namespace reel::io::onnx
