#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <reel/grad_config.hpp>

#include "bounded_cache.hpp"
#include "executable.hpp"

namespace reel::detail {

/// What a function reads besides its arguments.
struct Environment {
  std::vector<Variable> variables;
  /// The tensors that it captures and that a tape could watch.
  std::vector<Tensor> captured;
};

/// A function and its gradient for one choice of watched inputs. They are traced together and then cut in
/// two: the forward part also gives the *residuals*, those of its values that the backward part reads.
///
/// The inputs are the defined arguments, the variables' values and the captured tensors, in that order.
class Differentiated : public std::enable_shared_from_this<Differentiated> {
 public:
  using Function = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

  /// `results` are those of a plain trace, without elements.
  Differentiated(const Function& f, std::span<const Tensor> arguments, const Environment& environment,
                 std::span<const Graph::Value> results, std::vector<bool> watched);

  const std::vector<bool>& watched() const { return watched_; }
  /// False if the gradient cannot be traced. Then only a call of the function itself will do.
  bool is_compiled() const { return forward_ != nullptr; }
  std::uint64_t draws() const { return draws_; }

  /// Runs the forward part, and puts it on the tape. `dense` is `inputs` in that layout.
  void run(std::span<Tensor> inputs, std::span<const Tensor> dense, const Generator& generator,
           std::span<Tensor> results) const;
  /// The rule of that entry.
  Tensor gradient(const BackwardContext& g, const Generator& generator) const;

 private:
  /// The backward part for the gradients that flow in, and those that are wanted.
  struct Variant {
    Variant(std::vector<bool> its_key, Graph graph, const std::vector<int>& inputs)
        : key(std::move(its_key)), executable(std::move(graph), inputs, inputs.size()) {}

    std::vector<bool> key;
    Executable executable;
  };

  void split(Graph joint, std::size_t results);
  bool key_at(const BackwardContext& g, std::size_t i) const;
  Graph pruned(const std::vector<bool>& key) const;
  void replay(std::span<const Tensor> operands, const Generator& generator,
              std::span<Tensor> gradients) const;

  std::vector<bool> watched_;
  std::uint64_t draws_ = 0;
  /// The values of the inputs, less the captured tensors, which are constants.
  std::vector<int> inputs_;
  /// Which results have a gradient, the values of those gradients, and the residuals.
  std::vector<std::size_t> targets_;
  std::vector<int> dys_;
  std::vector<int> residuals_;
  std::unique_ptr<Executable> forward_;
  /// Its results are the gradients of the inputs; absent for those that no result depends on.
  Graph backward_;
  BoundedCache<Variant> variants_{8};
};

}  // namespace reel::detail
