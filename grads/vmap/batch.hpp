#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include <reel/detail/graph.hpp>
#include <reel/generator.hpp>

// Running the graph of one sample on a batch. A value that depends on the sample is *mapped*, and has the
// batch as an extra axis 0.
namespace reel::detail {

/// Thrown within `vmap` when the function must be called for each sample.
struct Unbatchable {
  std::string why;
};

/// One call of the graph, with its inputs for the whole batch.
struct Batch {
  const AnyKernel& original;
  std::int64_t size;
  Device device;
  /// Whether its random stream is to give each sample other numbers.
  bool draws;
  std::vector<Tensor> inputs{};
  std::vector<bool> mapped{};
  /// Those of one sample's outputs.
  std::vector<TensorSpec> specs{};

  template <class K>
  const K& kernel() const {
    return original.as<K>();
  }
  /// Undefined if it is absent.
  Tensor input(int i) const {
    return i < std::ssize(inputs) ? inputs[static_cast<std::size_t>(i)] : Tensor();
  }
  bool is_mapped(int i) const { return i < std::ssize(mapped) && mapped[static_cast<std::size_t>(i)]; }
  /// The rank of one sample's input.
  int rank(int i) const { return input(i).rank() - (is_mapped(i) ? 1 : 0); }
  /// `first`, and then `dims`.
  static Dims behind(std::int64_t first, const Dims& dims) { return Dims(first).concat(dims); }
  Shape batched(const Shape& shape) const { return behind(size, shape); }

  /// Input `i` with the batch's axis, which an unmapped one is broadcast along.
  Tensor whole(int i) const;
  /// Input `i`, for broadcasting against samples of rank `rank`.
  Tensor aligned(int i, int rank) const;

  /// Runs a kernel whose outputs are those of the samples, stacked. `donated` is as for `dispatch`.
  std::vector<Tensor> run(const KernelType& type, const void* descriptor, std::vector<Tensor> operands,
                          std::uint32_t donated = 0) const;
  /// The same on the `whole` inputs.
  std::vector<Tensor> run_whole(const KernelType& type, const void* descriptor) const;

  /// In place of an axis: the input is left as it is.
  static constexpr int shared = max_rank;
  /// Runs a kernel on inputs that have the batch folded into one of their axes, as its slower part, and
  /// unfolds the outputs. A negative axis counts from the end, and the last axis listed serves all later
  /// tensors.
  std::vector<Tensor> run_folded(const KernelType& type, const void* descriptor,
                                 std::initializer_list<int> input_axes,
                                 std::initializer_list<int> output_axes) const;
};

/// Gives the outputs of all samples in their order, in any shapes; or none, to have the kernel run for each.
using BatchRule = std::vector<Tensor> (*)(Batch&);

/// Null for a kernel without one.
BatchRule find_batch_rule(const KernelType& type);
/// Every kernel of Reel's ops has a rule, if only one that gives no outputs.
inline bool is_built_in(const KernelType& type) { return find_batch_rule(type) != nullptr; }
void register_batch_rules();

/// For a call that only tells tapes of its outputs, which are its last inputs: tells them of the batch.
std::vector<Tensor> annotate_batch(Batch& batch);
void register_batched_gradients();

/// Whether the kernel has one of `streams`.
bool draws_from(const KernelType& type, const void* kernel, std::span<const RandomStream> streams);

/// The results of `graph` for a batch of each argument. Throws `Unbatchable`.
std::vector<Tensor> run_batched(const Graph& graph, std::span<const Tensor> arguments,
                                std::span<const RandomStream> drawn);

}  // namespace reel::detail
