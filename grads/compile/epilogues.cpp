// What follows a product moves into it. The product then runs in the place of the call that it has absorbed,
// where all the new operands are known.

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include <reel/detail/has_kernel.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/kernels/norm.hpp>

#include "passes.hpp"
#include "rewriter.hpp"

namespace reel::detail {
namespace {

using kernels::Formula;
using kernels::Program;

/// The product of floats that only input `i` of `call` uses, and that is as large as its result; or null.
const Graph::Call* product_under(const Rewriter& graph, const Graph::Call& call, std::size_t i) {
  const int x = call.inputs[i];
  const Graph::Call* product = graph.source(x);
  if (product == nullptr || !(product->kernel.is<kernels::MatMul>() || product->kernel.is<kernels::Conv>()))
    return nullptr;
  const TensorSpec& result = graph[call.outputs[0]].spec;
  const bool alike =
      graph[x].spec.dtype == result.dtype && graph.shape(x).product() == result.shape.product();
  return graph.uses(x) == 1 && alike && dtypes::floats.contains(result.dtype) && result.shape.product() > 0
             ? product
             : nullptr;
}

std::vector<int> with_bias_slot(std::vector<int> inputs) {
  inputs.resize(kernels::epilogue_operands, Graph::absent);
  return inputs;
}

void replace_by_product(Rewriter& graph, const Graph::Call& call, const Graph::Call& product,
                        const AnyKernel& kernel, std::vector<int> inputs) {
  graph.replace(call.outputs[0],
                graph.emit(kernel, std::move(inputs), {graph[product.outputs[0]].spec}, product.outputs[0]));
}

/// An operand of `call`, as a vector along the columns of `product`.
std::optional<int> along_columns(Rewriter& graph, int operand, const Graph::Call& call,
                                 const Graph::Call& product) {
  if (operand == Graph::absent) return {};
  const Shape shape = graph.shape(product.outputs[0]);
  const std::optional<int> aligned = graph.reshaped(operand, Shape(graph.shape(call.outputs[0])), shape);
  return aligned ? graph.column_vector(*aligned, shape) : std::nullopt;
}

bool absorb_bias(Rewriter& graph, const Graph::Call& call) {
  for (std::size_t i = 0; i < 2 && is_row(&call, Formula::Add); ++i) {
    const Graph::Call* product = product_under(graph, call, i);
    if (product == nullptr) continue;
    std::vector<int> inputs = with_bias_slot(product->inputs);
    const std::optional<int> bias = along_columns(graph, call.inputs[1 - i], call, *product);
    if (!bias || inputs[2] != Graph::absent) continue;
    inputs[2] = *bias;
    replace_by_product(graph, call, *product, product->kernel, inputs);
    return true;
  }
  return false;
}

/// (x - mean) factor + offset becomes x factor + shift. That could cancel digits of an exact x, but a
/// product's are rounded already. The weights stay as they are, so they need no copy.
bool fold_batch_norm(Rewriter& graph, const Graph::Call& call) {
  if (!call.kernel.is<kernels::BatchNorm>() || product_under(graph, call, 0) == nullptr) return false;
  const TensorSpec result = graph[call.outputs[0]].spec;
  const TensorSpec channels = graph[call.inputs[1]].spec;
  std::vector<int> inputs = call.inputs;
  inputs.resize(5, Graph::absent);
  if (std::any_of(inputs.begin() + 2, inputs.end(),
                  [&](int x) { return x != Graph::absent && graph[x].spec != channels; }))
    return false;
  const int spread = graph.map(
      Formula::Add, {{inputs[2]}, Term::of(call.kernel.as<kernels::BatchNorm>().epsilon)}, channels);
  const int factor = graph.map(Formula::Divide,
                               {{inputs[3], 1}, {graph.map(Formula::Sqrt, {{spread}}, channels)}}, channels);
  const int moved = graph.map(Formula::Multiply, {{inputs[1]}, {factor}}, channels);
  const int shift = graph.map(Formula::Subtract, {{inputs[4], 0}, {moved}}, channels);
  graph.replace(call.outputs[0], graph.map(Formula::MultiplyAdd, {{inputs[0]}, {factor}, {shift}}, result));
  return true;
}

/// The program of an element-wise call or of a fused one, and its inputs. Null for any other.
std::shared_ptr<const Program> program_of(const Rewriter& graph, const Graph::Call& call,
                                          std::vector<int>& inputs) {
  inputs = call.inputs;
  if (call.kernel.is<kernels::Fused>()) return call.kernel.as<kernels::Fused>().program;
  const kernels::Elementwise* row = as_row(&call);
  if (row == nullptr) return nullptr;
  std::erase(inputs, Graph::absent);
  if (std::ranges::any_of(inputs, [&](int x) { return graph[x].spec.dtype != row->dtype; })) return nullptr;
  const auto program = std::make_shared<Program>();
  Program::Step& step =
      program->steps.emplace_back(Program::Step{.formula = row->formula, .numbers = row->constants});
  for (std::size_t k = 0; k < call.inputs.size(); ++k) {
    if (call.inputs[k] != Graph::absent) step.operands.at(k) = program->inputs++;
  }
  program->results = {program->inputs};
  return program;
}

/// The steps of `program`, with its inputs 0 and `input` in each other's places.
std::shared_ptr<const Program> with_first_input(const Program& program, int input) {
  const auto swapped = std::make_shared<Program>();
  swapped->inputs = program.inputs;
  swapped->steps = program.steps;
  swapped->results = program.results;
  for (Program::Step& step : swapped->steps) {
    for (int& operand : step.operands) operand = operand == input ? 0 : operand == 0 ? input : operand;
  }
  swapped->assign_slots();
  return swapped;
}

/// An operand of `call` in one of the forms that a `FusedProduct` takes.
std::optional<int> epilogue_operand(Rewriter& graph, int operand, const Graph::Call& call,
                                    const Graph::Call& product) {
  if (graph.shape(operand).product() == 1) return operand;
  if (const std::optional<int> vector = along_columns(graph, operand, call, product)) return vector;
  const bool dense = graph.same(
      operand, graph.view(operand, Shape(graph.shape(operand)), dense_strides(graph.shape(operand))));
  return dense && graph.shape(operand).product() == graph.shape(product.outputs[0]).product()
             ? std::optional(operand)
             : std::nullopt;
}

template <class Product>
bool absorb_program(Rewriter& graph, const Graph::Call& call, std::size_t i, const Graph::Call& product) {
  const Graph::Value& y = graph[call.outputs[0]];
  if (!product.kernel.is<Product>() ||
      !has_kernel<kernels::FusedProduct<Product>>(y.device.backend(), y.spec.dtype))
    return false;
  std::vector<int> operands;
  const std::shared_ptr<const Program> program = program_of(graph, call, operands);
  if (program == nullptr || call.outputs.size() != 1 || program->steps.size() > kernels::max_epilogue_steps ||
      program->results[0] + 1 != program->inputs + std::ssize(program->steps))
    return false;
  const auto sums = std::ranges::find(operands, call.inputs[i]);
  std::iter_swap(operands.begin(), sums);
  std::vector<int> inputs = with_bias_slot(product.inputs);
  for (const int operand : std::span(operands).subspan(1)) {
    const std::optional<int> aligned = epilogue_operand(graph, operand, call, product);
    if (!aligned) return false;
    inputs.push_back(*aligned);
  }
  const kernels::FusedProduct<Product> kernel{
      product.kernel.as<Product>(), with_first_input(*program, static_cast<int>(sums - operands.begin()))};
  replace_by_product(graph, call, product, kernel, inputs);
  return true;
}

}  // namespace

void absorb_biases(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](const Graph::Call& call) {
    return absorb_bias(rewriter, call) || fold_batch_norm(rewriter, call);
  });
}

void absorb_epilogues(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](const Graph::Call& call) {
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Graph::Call* product = product_under(rewriter, call, i);
      if (product != nullptr && (absorb_program<kernels::MatMul>(rewriter, call, i, *product) ||
                                 absorb_program<kernels::Conv>(rewriter, call, i, *product)))
        return true;
    }
    return false;
  });
}

}  // namespace reel::detail
