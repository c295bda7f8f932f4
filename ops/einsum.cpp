#include <reel/ops/einsum.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <string>
#include <utility>

#include <reel/kernels/view.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {
namespace {

using detail::fail;

constexpr std::string_view einsum_op = "einsum";
constexpr std::size_t nowhere = std::string::npos;

/// A character for each axis: its letter, or for the axes of `...` a digit, which falls to '0' at the last.
using Labels = std::string;

bool has(const Labels& labels, char label) { return labels.find(label) != nowhere; }

/// Those of `labels` that are in `set`, or that are not.
Labels filter(Labels labels, const Labels& set, bool members = true) {
  std::erase_if(labels, [&](char label) { return has(set, label) != members; });
  return labels;
}
Labels except(const Labels& labels, const Labels& set) { return filter(labels, set, false); }

/// Where each of `wanted` is in `labels`.
Dims positions(const Labels& labels, const Labels& wanted) {
  Dims axes;
  for (const char label : wanted) axes.push_back(static_cast<std::int64_t>(labels.find(label)));
  return axes;
}

/// An equation checked against the shapes of its operands.
class Equation {
 public:
  Equation(std::string_view text, const std::vector<Tensor>& operands) : text_(text) {
    sizes_.fill(1);
    std::string rest(text);
    std::erase(rest, ' ');
    const std::size_t arrow = rest.find("->");
    const std::string left = rest.substr(0, arrow);
    const auto terms = static_cast<std::size_t>(std::ranges::count(left, ',')) + 1;
    if (terms != operands.size()) refuse("is for ", terms, " operands, but there are ", operands.size());
    for (std::size_t start = 0; inputs_.size() < terms;) {
      const std::size_t end = std::min(left.find(',', start), left.size());
      add_input(left.substr(start, end - start), operands[inputs_.size()].shape());
      start = end + 1;
    }
    set_output(arrow == nowhere ? implicit_output() : rest.substr(arrow + 2));
  }

  const Labels& input(std::size_t i) const { return inputs_[i]; }
  const Labels& output() const { return output_; }

  Shape shape(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_[static_cast<unsigned char>(label)]);
    return shape;
  }

  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    fail(einsum_op, "\"", text_, "\" ", pieces...);
  }

 private:
  /// `term` with `count` labels in place of its `...`.
  Labels expand(Labels term, int count) const {
    const std::size_t dots = term.find("...");
    if (dots != nowhere) term.erase(dots, 3);
    for (const char c : term) {
      if ((c < 'a' || c > 'z') && (c < 'A' || c > 'Z'))
        refuse("has a stray '", std::string(1, c),
               "'; expected letters and at most one \"...\" in each term");
    }
    if (dots == nowhere) return term;
    for (int i = 0; i < count; ++i) term.insert(dots, 1, static_cast<char>('0' + i));
    return term;
  }

  void add_input(const std::string& term, const Shape& shape) {
    const int spare = shape.size() - static_cast<int>(expand(term, 0).size());
    const Labels labels = expand(term, spare);
    if (std::ssize(labels) != shape.size())
      refuse("names ", labels.size(), " axes of operand ", inputs_.size(), ", which has shape ", shape);
    ellipsis_rank_ = std::max(ellipsis_rank_, spare);
    for (int axis = 0; axis < shape.size(); ++axis) {
      const char label = labels[static_cast<std::size_t>(axis)];
      std::int64_t& size = sizes_[static_cast<unsigned char>(label)];
      if (size == 1) size = shape[axis];
      // A diagonal does not broadcast.
      const std::int64_t first = shape[static_cast<int>(labels.find(label))];
      if (shape[axis] != first || (shape[axis] != size && shape[axis] != 1)) {
        refuse("gives '", label < 'A' ? "..." : std::string(1, label), "' the sizes ",
               shape[axis] != first ? first : size, " and ", shape[axis], ", the second in operand ",
               inputs_.size(), " of shape ", shape);
      }
    }
    used_ += labels;
    inputs_.push_back(labels);
  }

  std::string implicit_output() const {
    std::string term = "...";
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(used_, label) == 1) term += label;
    }
    return term;
  }

  void set_output(const std::string& term) {
    output_ = expand(term, ellipsis_rank_);
    for (const char label : output_) {
      if (!has(used_, label)) refuse("has '", std::string(1, label), "' in its output but in no operand");
      if (std::ranges::count(output_, label) > 1)
        refuse("repeats '", std::string(1, label), "' in its output");
    }
    if (output_.size() > max_rank) refuse("gives ", output_.size(), " axes; expected at most ", max_rank);
    detail::check_size(einsum_op, shape(output_));
  }

  std::string_view text_;
  std::vector<Labels> inputs_;
  Labels output_;
  Labels used_;
  int ellipsis_rank_ = 0;
  std::array<std::int64_t, 128> sizes_{};
};

/// A tensor whose axes have distinct labels, and the full size of each.
struct Factor {
  Tensor tensor;
  Labels labels;

  /// The tensor with its axes in the order of `order`, and then reshaped.
  Tensor arranged(const Labels& order, const Shape& shape) const {
    return reshape(transpose(tensor, positions(labels, order)), shape);
  }
};

/// The elements whose indices along the axes `a < b` are equal. The last axis of the result numbers them.
Tensor diagonal_of(const Tensor& x, int a, int b) {
  const Tensor flat = flatten(moveaxis(moveaxis(x, b, -1), a, -2), -2, -1);
  kernels::Slice every = detail::corner(flat.shape());
  every.size.back() = x.shape(a);
  every.step.back() = x.shape(a) + 1;
  return run_view(every, flat);
}

/// Drops the axes of size 1, which is all that broadcasting needs, and takes the diagonals.
Factor factor_of(const Tensor& x, const Labels& all) {
  Factor factor{squeeze(x), {}};
  Labels& labels = factor.labels;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape(axis) != 1) labels += all[static_cast<std::size_t>(axis)];
  }
  for (std::size_t a = 0; a < labels.size();) {
    const char label = labels[a];
    const std::size_t b = labels.find(label, a + 1);
    if (b == nowhere) {
      ++a;
    } else {
      factor.tensor = diagonal_of(factor.tensor, static_cast<int>(a), static_cast<int>(b));
      labels.erase(b, 1).erase(a, 1) += label;
    }
  }
  return factor;
}

/// The product of `a` and `b`, summed over the labels that they share and `needed` lacks.
Factor contract(const Equation& equation, const Factor& a, const Factor& b, const Labels& needed) {
  const Labels shared = filter(a.labels, b.labels);
  const Labels batch = filter(shared, needed);
  const Labels depth = except(shared, needed);
  const Labels rows = except(a.labels, shared);
  const Labels columns = except(b.labels, shared);
  const Labels labels = batch + rows + columns;
  detail::check_size(einsum_op, equation.shape(labels));

  const auto size = [&](const Labels& group) { return equation.shape(group).product(); };
  const Tensor left = a.arranged(batch + rows + depth, {size(batch), size(rows), size(depth)});
  const Tensor right = b.arranged(batch + depth + columns, {size(batch), size(depth), size(columns)});
  // Matrices of one element would waste a matrix product's tiles.
  const Tensor product = depth.empty()                     ? left * right
                         : rows.empty() && columns.empty() ? sum(left * swapaxes(right, 1, 2), 2)
                                                           : matmul(left, right);
  return {reshape(product, equation.shape(labels)), labels};
}

/// The labels of the output and of every factor but `i` and `j`.
Labels needed_beside(const Equation& equation, const std::vector<Factor>& factors, std::size_t i,
                     std::size_t j) {
  Labels needed = equation.output();
  for (std::size_t k = 0; k < factors.size(); ++k) {
    if (k != i && k != j) needed += except(factors[k].labels, needed);
  }
  return needed;
}

/// The two factors whose contraction frees the most memory, or takes the least.
std::pair<std::size_t, std::size_t> best_pair(const Equation& equation, const std::vector<Factor>& factors) {
  std::pair<std::size_t, std::size_t> best;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t j = 1; j < factors.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const Labels& a = factors[i].labels;
      const Labels kept = filter(a + except(factors[j].labels, a), needed_beside(equation, factors, i, j));
      if (kept.size() > max_rank) continue;
      double growth = 1;
      for (const std::int64_t size : equation.shape(kept)) growth *= static_cast<double>(size);
      growth -= static_cast<double>(factors[i].tensor.size() + factors[j].tensor.size());
      if (growth < least) {
        least = growth;
        best = {i, j};
      }
    }
  }
  if (best.second == 0) equation.refuse("needs an intermediate result of more than ", max_rank, " axes");
  return best;
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  const Equation parsed(equation, operands);
  DType dtype = DType::int32;
  for (const Tensor& operand : operands) {
    detail::check_dtype(einsum_op, "an operand", operand, dtypes::wide_numbers | DTypeSet{DType::boolean});
    dtype = promote_types(dtype, operand.dtype());
  }

  std::vector<Factor> factors;
  factors.reserve(operands.size());
  for (const Tensor& operand : operands)
    factors.push_back(factor_of(cast(operand, dtype), parsed.input(factors.size())));
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const auto& [tensor, labels] = factors[i];
    const Labels own = except(labels, needed_beside(parsed, factors, i, i));
    if (!own.empty()) factors[i] = {sum(tensor, positions(labels, own)), except(labels, own)};
  }
  while (factors.size() > 1) {
    const auto [i, j] = best_pair(parsed, factors);
    factors[i] = contract(parsed, factors[i], factors[j], needed_beside(parsed, factors, i, j));
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(j));
  }
  return factors[0].arranged(filter(parsed.output(), factors[0].labels), parsed.shape(parsed.output()));
}

}  // namespace reel
