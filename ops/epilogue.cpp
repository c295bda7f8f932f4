#include <reel/kernels/epilogue.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include <reel/detail/message.hpp>

namespace reel::kernels {

namespace {

using Kind = Activation::Kind;

/// The rows that compute an activation, and its gradient from `dy` and its value.
struct EpilogueRows {
  Kind kind;
  Formula forward;
  Formula backward;
};

constexpr auto epilogues = std::to_array<EpilogueRows>({
    {Kind::relu, Formula::Relu, Formula::ReluGrad},
    {Kind::relu6, Formula::Relu6, Formula::Relu6Grad},
    {Kind::leaky_relu, Formula::Prelu, Formula::PreluGrad},
    {Kind::elu, Formula::Elu, Formula::EluGrad},
    {Kind::sigmoid, Formula::Sigmoid, Formula::SigmoidGrad},
    {Kind::tanh, Formula::Tanh, Formula::TanhGrad},
});

const EpilogueRows& epilogue_rows(Kind kind) {
  const auto* found = std::ranges::find(epilogues, kind, &EpilogueRows::kind);
  if (found == epilogues.end()) detail::fail("epilogue", "a product cannot apply this activation itself");
  return *found;
}

/// Runs `row` on as many of `operands` as it takes.
Tensor apply_to_first(Formula row, std::span<Operand> operands) {
  return detail::apply(row, operands.first(static_cast<std::size_t>(row_of(row).arity)));
}

}  // namespace

std::optional<Epilogue> Epilogue::of(const Activation& activation) {
  const double alpha = activation.alpha();
  if (std::ranges::count(epilogues, activation.kind(), &EpilogueRows::kind) == 0) return {};
  if (activation.kind() == Kind::leaky_relu && (!(alpha > 0) || std::isinf(alpha))) return {};
  return Epilogue{activation.kind(), alpha};
}

std::optional<Epilogue> Epilogue::of(const Elementwise& row) {
  if (row.formula == Formula::Prelu) return of(Activation::leaky_relu(row.constants[1]));
  if (row.formula == Formula::Clip && row.constants[1] == 0 && row.constants[2] == 6)
    return Epilogue{Kind::relu6};
  const auto* found = std::ranges::find(epilogues, row.formula, &EpilogueRows::forward);
  return found != epilogues.end() ? std::optional(Epilogue{found->kind}) : std::nullopt;
}

Formula Epilogue::formula() const { return epilogue_rows(kind).forward; }

Tensor Epilogue::apply(Tensor x) const {
  if (!active()) return x;
  std::array operands{Operand(std::move(x)), Operand(alpha)};
  return apply_to_first(formula(), operands);
}

Tensor Epilogue::gradient(Tensor dy, const Tensor& y) const {
  if (!active()) return dy;
  std::array operands{Operand(std::move(dy)), Operand(y), Operand(alpha)};
  return apply_to_first(epilogue_rows(kind).backward, operands);
}

}  // namespace reel::kernels
