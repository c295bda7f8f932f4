#include "free_batch.hpp"

#include <algorithm>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/ops.hpp>

namespace reel::io::onnx {
namespace {

/// Something for each trace, on the host.
using Versions = std::array<Tensor, 3>;

[[noreturn]] void refuse_batch(std::string_view how) {
  reject("the function ", how, " at other batch sizes; export it with .free_batch = false");
}

bool same_elements(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::ranges::equal(a.to_vector<double>(), b.to_vector<double>(),
                            [](double x, double y) { return x == y || (x != x && y != y); });
}

class BatchFormulas {
 public:
  BatchFormulas(Draft& draft, const std::array<SizedDraft, 3>& traces, Name input)
      : draft_(draft), traces_(traces), input_(std::move(input)) {}

  /// Nodes that compute a constant from the batch size.
  Name compute(const Versions& x) {
    if (x[0].shape() == x[1].shape() && x[0].shape() == x[2].shape()) return line_through(x);
    // Else it must count, as `arange` does, or be filled with one number.
    const DType dtype = x[0].dtype();
    const Tensor longest = cast(flatten(x[2]), DType::float64);
    if (longest.size() < 2) refuse_batch("makes other constants");
    const auto start = index(longest, {0}).item<double>();
    const double step = index(longest, {1}).item<double>() - start;
    Versions shapes;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!same_elements(flatten(x.at(i)),
                         cast(arange(x.at(i).size(), {DType::float64}) * step + start, dtype)))
        refuse_batch("makes other constants");
      shapes.at(i) = tensor(std::span(x.at(i).shape()));
    }
    const Name shape = line_through(shapes);
    const Name count = draft_.add("ReduceProd", {shape}, {{"keepdims", 0}});
    const Name numbers = draft_.cast(
        draft_.add("Range", {draft_.number(0, DType::int64), count, draft_.number(1, DType::int64)}),
        DType::float64);
    const Name values = draft_.add("Add", {draft_.add("Mul", {numbers, draft_.number(step, DType::float64)}),
                                           draft_.number(start, DType::float64)});
    return draft_.add("Reshape", {draft_.cast(values, dtype), shape}, {{"allowzero", 1}});
  }

 private:
  Name line_through(const Versions& x) {
    const DType dtype = x[0].dtype();
    if (!dtypes::wide_numbers.contains(dtype) || x[0].shape() != x[1].shape())
      refuse_batch("makes other constants");
    const Tensor slope =
        cast(cast(x[1] - x[0], DType::float64) / (traces_[1].batch - traces_[0].batch), dtype);
    const Tensor base = x[0] - slope * traces_[0].batch;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!same_elements(base + slope * traces_.at(i).batch, x.at(i)))
        refuse_batch("uses sizes or numbers that do not follow the batch size in a straight line");
    }
    if (batch_.empty())
      batch_ = draft_.add("Gather", {draft_.add("Shape", {input_}), draft_.number(0, DType::int64)});
    const Name batch = dtype == DType::int64 ? batch_ : draft_.cast(batch_, dtype);
    return draft_.add("Add", {draft_.add("Mul", {batch, draft_.constant(slope)}), draft_.constant(base)});
  }

  Draft& draft_;
  const std::array<SizedDraft, 3>& traces_;
  Name input_;
  Name batch_;
};

}  // namespace

Draft with_free_batch(const std::array<SizedDraft, 3>& traces, const Name& input) {
  const Draft& first = traces[0].draft;
  for (const SizedDraft& other : traces) {
    if (other.draft.nodes != first.nodes || !std::ranges::equal(other.draft.constants, first.constants, {},
                                                                &DraftConstant::name, &DraftConstant::name))
      refuse_batch("runs other ops");
  }
  Draft merged = first;
  merged.nodes.clear();
  merged.constants.clear();
  BatchFormulas formulas(merged, traces, input);
  for (std::size_t i = 0; i < first.constants.size(); ++i) {
    const DraftConstant& constant = first.constants[i];
    Versions x;
    std::ranges::transform(traces, x.begin(),
                           [&](const SizedDraft& trace) { return trace.draft.constants[i].value; });
    if (constant.from_variable || (same_elements(x[0], x[1]) && same_elements(x[0], x[2]))) {
      merged.constants.push_back(constant);
    } else {
      for (Tensor& version : x) version = version.to(cpu());
      const Name computed = formulas.compute(x);
      merged.nodes.push_back({"Identity", {computed}, {constant.name}, {}});
    }
  }
  merged.nodes.insert(merged.nodes.end(), first.nodes.begin(), first.nodes.end());
  return merged;
}

}  // namespace reel::io::onnx
