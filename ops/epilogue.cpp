#include <reel/kernels/epilogue.hpp>

#include <cmath>
#include <utility>

namespace reel::kernels {

using Kind = Activation::Kind;

std::optional<Epilogue> Epilogue::of(const Activation& activation) {
  switch (activation.kind()) {
    case Kind::leaky_relu:
      if (!(activation.alpha() > 0) || std::isinf(activation.alpha())) return {};
      [[fallthrough]];
    case Kind::relu:
    case Kind::relu6:
    case Kind::elu:
    case Kind::sigmoid:
    case Kind::tanh:
      return Epilogue{activation.kind(), activation.alpha()};
    default:
      return {};
  }
}

Formula Epilogue::formula() const noexcept {
  switch (kind) {
    case Kind::relu:
      return Formula::Relu;
    case Kind::relu6:
      return Formula::Relu6;
    case Kind::leaky_relu:
      return Formula::Prelu;
    case Kind::elu:
      return Formula::Elu;
    case Kind::sigmoid:
      return Formula::Sigmoid;
    default:
      return Formula::Tanh;
  }
}

Tensor Epilogue::apply(Tensor x) const {
  if (!active()) return x;
  std::array operands{Operand(std::move(x)), Operand(alpha)};
  const Formula row = formula();
  return detail::apply(row, std::span(operands).first(static_cast<std::size_t>(row_of(row).arity)));
}

Tensor Epilogue::gradient(Tensor dy, const Tensor& y) const {
  switch (kind) {
    case Kind::relu:
      return detail::apply<ReluGrad>(std::move(dy), y);
    case Kind::relu6:
      return detail::apply<Relu6Grad>(std::move(dy), y);
    case Kind::leaky_relu:
      return detail::apply<PreluGrad>(std::move(dy), y, alpha);
    case Kind::elu:
      return detail::apply<EluGrad>(std::move(dy), y);
    case Kind::sigmoid:
      return detail::apply<SigmoidGrad>(std::move(dy), y);
    case Kind::tanh:
      return detail::apply<TanhGrad>(std::move(dy), y);
    default:
      return dy;
  }
}

}  // namespace reel::kernels
