#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <reel/detail/graph.hpp>
#include <reel/generator.hpp>

#include "memory_plan.hpp"

namespace reel::detail {

/// The key of the streams in a traced graph. Their `draw` counts from 0.
inline constexpr std::uint64_t traced_stream_key = 0x7472'6163'6564'2121;

/// Computes the outputs of a call that is a dispatch or a transfer. Tapes and observers see it.
std::vector<Tensor> perform(const Graph& graph, const Graph::Call& call, std::span<const Tensor> inputs);

/// An optimized graph, ready to run on any number of threads. A warm run takes one block from the device's
/// pool for all its intermediate values, and no lock.
class Executable {
 public:
  /// `inputs` are the values that a run is given, or absent for those that it ignores. Those from number
  /// `first_steady` on change rarely, so small things that follow from them alone are kept from run to run.
  Executable(Graph graph, std::vector<int> inputs, std::size_t first_steady);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  std::size_t result_count() const { return graph_.results.size(); }

  /// Computes the results, and makes the writes. The inputs are dense. Random kernels take their streams from
  /// a copy of `generator`. No tape sees any of it.
  void run(std::span<const Tensor> inputs, const Generator& generator, std::span<Tensor> results) const;

 private:
  /// A call; or, first in a sequence, the arrival of its inputs.
  struct Step {
    const Graph::Call* call = nullptr;
    Backend* backend = nullptr;
    std::vector<TensorSpec> specs{};
    /// Where its operands are in a frame's list, and which of them it may overwrite.
    std::size_t first_operand = 0;
    std::uint32_t donated = 0;
    /// The position of its descriptor among those that a frame has for its own streams, or -1.
    int drawing = -1;
    /// The views of its outputs that are made after it, and the values that are then dropped.
    std::vector<int> views{};
    std::vector<int> dropped{};
    /// For the first step, the positions of the inputs that the others read.
    std::vector<std::size_t> arriving{};
  };
  struct Frame;

  std::vector<Step> schedule(std::span<const Graph::Call* const> calls, std::span<const int> finals);
  Frame& take_frame() const;
  void place(Frame& frame, std::byte* buffer) const;
  void follow(Frame& frame, std::span<const Step> steps, std::span<const Tensor> inputs) const;
  void refresh_steady_values(Frame& frame, std::span<const Tensor> inputs) const;

  Graph graph_;
  std::vector<int> inputs_;
  std::size_t first_steady_;
  MemoryPlan plan_;
  /// For each value, whether it is kept from run to run: the outputs of the prologue, and these views.
  std::vector<bool> steady_;
  std::vector<int> steady_views_;
  /// Each step's inputs in turn.
  std::vector<int> operands_;
  std::vector<const Graph::Call*> drawing_;
  std::vector<Step> prologue_;
  std::vector<Step> body_;
  /// The values that exist only during a run.
  std::vector<int> transient_;
  /// For each result, whether it can be moved out of the frame, rather than be given a new id.
  std::vector<bool> moves_result_;
  /// A list that only grows, to as many as there have been runs at once.
  mutable std::atomic<Frame*> frames_{nullptr};
};

}  // namespace reel::detail
