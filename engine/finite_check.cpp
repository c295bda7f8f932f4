#include <reel/finite_check.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>

namespace reel {
namespace {

/// The real numbers in a tensor: two for each complex element, and none for integers.
std::vector<double> reals_of(const Tensor& tensor) {
  if (!dtypes::wide_differentiable.contains(tensor.dtype())) return {};
  if (!dtypes::complexes.contains(tensor.dtype())) return tensor.to_vector<double>();
  std::vector<double> reals;
  for (const std::complex<double> z : tensor.to_vector<std::complex<double>>())
    reals.insert(reals.end(), {z.real(), z.imag()});
  return reals;
}

std::string describe(const Tensor& tensor) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  bool nan = false;
  for (const double value : reals_of(tensor)) {
    nan |= std::isnan(value);
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  return detail::join({tensor.dtype(), " ", tensor.shape(),
                       low <= high ? detail::join({" from ", low, " to ", high}) : "",
                       nan ? " with NaN" : ""});
}

Dims index_of(std::int64_t position, const Shape& shape) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; position /= shape[axis--])
    index[axis] = position % shape[axis];
  return index;
}

}  // namespace

class FiniteCheck::Checker final : public detail::Observer {
 public:
  explicit Checker(const FiniteCheckOptions& options) : options_(options) {}

  void after_kernel(const detail::Invocation& call, Backend& /*backend*/) override {
    for (const Tensor& output : call.outputs) {
      const std::vector<double> reals = reals_of(output);
      const auto bad = std::ranges::find_if(reals, [&](double value) {
        return std::isnan(value) || (std::isinf(value) && !options_.allow_infinity);
      });
      if (bad == reals.end()) continue;
      std::string inputs;
      for (int i = 0; i < call.inputs.size(); ++i) {
        if (call.inputs.has(i)) inputs += detail::join({"; input ", i, " is ", describe(call.inputs[i])});
      }
      const std::string_view parent = detail::BackwardScope::current();
      const std::int64_t position =
          (bad - reals.begin()) / (dtypes::complexes.contains(output.dtype()) ? 2 : 1);
      detail::fail<NotFinite>(call.type.name,
                              parent.empty() ? "" : detail::join({"in the gradient of ", parent, ", "}),
                              "the result is ", std::isnan(*bad) ? "NaN" : "infinite", " at ",
                              index_of(position, output.shape()), " of ", output.shape(), inputs);
    }
  }

 private:
  FiniteCheckOptions options_;
};

FiniteCheck::FiniteCheck(const FiniteCheckOptions& options) : checker_(std::make_unique<Checker>(options)) {}

FiniteCheck::~FiniteCheck() = default;

}  // namespace reel
