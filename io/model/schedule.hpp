#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

// A loaded model is a list of steps. This is their order, and where their values are kept.
namespace reel::io {

/// Result `index` of a step, or of the program's own inputs.
struct Port {
  static constexpr std::size_t arguments = SIZE_MAX;
  std::size_t step = 0;
  std::size_t index = 0;

  bool operator==(const Port&) const = default;
};

/// Gives each value that is read a slot, and finds its last read, at which it can be moved out.
struct Schedule {
  struct Read {
    std::size_t slot;
    bool last;
  };
  struct Write {
    std::size_t index;
    std::size_t slot;
  };
  struct Step {
    std::vector<Port> sources;
    std::vector<Read> reads{};
    std::vector<Write> writes{};
  };

  /// Appends a step, and gives its number.
  std::size_t add(const std::vector<Port>& inputs);
  /// Names the results, after the last step, and fills in all that follows.
  void finish(const std::vector<Port>& outputs);

  std::vector<Step> steps;
  std::vector<Write> arguments;
  std::vector<Read> results;
  std::size_t slots = 0;
};

/// What `sort_nodes` finds.
struct Order {
  /// Each after its inputs, if there is no cycle.
  std::vector<std::size_t> nodes;
  /// A node that depends on itself.
  std::optional<std::size_t> cycle;
};

/// The nodes that `roots` depend on, given the inputs of every node.
Order sort_nodes(const std::vector<std::vector<Port>>& inputs, const std::vector<Port>& roots);

}  // namespace reel::io
