#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <reel/detail/graph.hpp>
#include <reel/kernels/conv.hpp>
#include <reel/kernels/elementwise.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/variable.hpp>

namespace reel::kernels {

/// Rows of the element-wise table, one after the other, on floats of one dtype; a bool is 0 or 1. Its values
/// are numbered: first the inputs, and then one for each step.
struct REEL_API Program {
  /// In place of a value's number.
  static constexpr int number = -1;

  struct Step {
    Formula formula{};
    /// Whether no gradient passes through it.
    bool detached = false;
    std::array<int, max_arity> operands{number, number, number, number};
    std::array<double, max_arity> numbers{};
  };

  /// The program of a gradient: from some of the inputs and of the results' gradients, numbered in that
  /// order, to the gradients of some inputs.
  struct Derivative {
    /// For each input whether its gradient was asked for, and then for each result whether it had one.
    std::vector<bool> key;
    std::shared_ptr<const Program> program;
    std::vector<int> sources;
    std::vector<int> targets;
  };

  int inputs = 0;
  std::vector<Step> steps;
  /// Each is a step of its own.
  std::vector<int> results;
  /// Where each value is kept, among `slot_count` places. Input i has place i, and a result keeps its place.
  std::vector<int> slots;
  int slot_count = 0;

  /// Those that have been needed so far.
  mutable std::list<Derivative> derivatives;
  mutable std::mutex mutex;

  /// Gives each value a place, and reuses a place as soon as the last step to read it has run.
  void assign_slots();
  /// The results, computed op by op.
  std::vector<Tensor> evaluate(Inputs values) const;
};

/// (the program's inputs, which broadcast) -> its results, all of the broadcast shape.
struct REEL_API Fused {
  static constexpr std::string_view name = "fused";
  std::shared_ptr<const Program> program;

  /// Runs it. There is an output for each result, so `reel::run` cannot.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;
};

/// The first input of a `FusedProduct` that its program reads.
inline constexpr int epilogue_operands = 3;
/// The most steps of that program.
inline constexpr std::size_t max_epilogue_steps = 10;

/// (a, b, bias?, operands...) -> the one result of `program`, whose inputs are the product and the operands.
/// These are dense, and have one element, one for each column, or one for each element of the product. Only
/// `compile` runs it, and only on a backend that has it.
template <class Product>
struct FusedProduct {
  static constexpr std::string_view name = std::is_same_v<Product, MatMul> ? "fused_matmul" : "fused_conv";
  Product product;
  std::shared_ptr<const Program> program;
};

}  // namespace reel::kernels

namespace reel::detail {

/// A program, and where its inputs come from.
struct Trace {
  /// One of the arguments, a Variable to read, or else a tensor that the function held.
  struct Origin {
    int argument = -1;
    Variable variable{};
    Tensor tensor{};
  };

  std::shared_ptr<const kernels::Program> program;
  std::vector<Origin> origins;
};

/// The program of a graph of element-wise calls. Its inputs are in the order of the arguments.
REEL_API Trace translate(const Graph& graph);

/// Calls `f`, and gives the program of what it computed from `arguments`, whose ids are their own.
REEL_API Trace trace(std::span<const Tensor> arguments, const std::function<std::vector<Tensor>()>& f);

}  // namespace reel::detail
