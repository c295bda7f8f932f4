// Workloads whose names hold their sizes, for sweeps.

#include <optional>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <reel/ops.hpp>

#include "workload.hpp"

namespace reel::bench {
namespace {

Dims numbers_in(const std::string& list) {
  Dims numbers;
  std::istringstream stream(list);
  for (std::string word; std::getline(stream, word, ',');) numbers.push_back(std::stoll(word));
  return numbers;
}

template <class F>
Workload forward(const F& f) {
  return {[f](std::vector<Tensor>& results) { results.push_back(f()); }};
}

Tensor write_rows(const Tensor& rows, const std::vector<Tensor>& positions, const Tensor& row) {
  Tensor table = rows;
  for (const Tensor& position : positions) table = tensor_scatter_update(std::move(table), position, row);
  return table;
}

Tensor add_rows(const Tensor& x) {
  Tensor total = index(x, {0});
  for (std::int64_t t = 1; t < x.shape(0); ++t) total = std::move(total) + index(x, {t});
  return total;
}

/// Small jobs on large operands, or the reverse, whose cost is apt to follow the wrong size.
std::optional<Workload> lopsided_workload(const std::string& kind, const Dims& s, const Dims& o,
                                          const Inputs& in) {
  if (kind == "conv_input" && s.size() == 4 && o.size() == 1) {
    const Tensor w = in.filter("w", {o[0], o[0], s[2], s[3]});
    const Tensor dy = in.image("dy", {s[0], s[1] - o[0] + 1, s[1] - o[0] + 1, s[3]});
    return forward([=] { return conv_grad_input(dy, w, {s[0], s[1], s[1], s[2]}); });
  }
  if (kind == "dilated" && s.size() == 4 && o.size() == 2) {
    const Tensor x = in.image("x", {s[0], s[1], s[1], s[2]});
    const Tensor w = in.filter("w", {o[0], o[0], s[2], s[3]});
    return forward([=] { return conv2d(x, w, {.padding = Padding::same(), .dilations = o[1]}); });
  }
  if (kind == "upconv" && s.size() == 3 && o.size() == 2) {
    const Tensor x = in.real("x", {1, s[0], s[1]});
    const Tensor w = in.real("w", {o[0], s[2], s[1]});
    return forward([=] { return conv1d_transpose(x, w, {.strides = o[1]}); });
  }
  if (kind == "gather_view" && s.size() == 2 && o.size() == 1) {
    const Tensor columns = index(in.real("x", s), {Range{}, Range{.stop = s[1] / 2}});
    return forward(
        [columns, rows = in.labels("rows", o, static_cast<int>(s[0]))] { return gather(columns, rows); });
  }
  if (kind == "sum_broadcast" && s.size() == 2)
    return forward([x = broadcast_to(in.real("x", {s[1]}), s), o] { return sum(x, o); });
  if (kind == "any") return forward([x = in.real("x", s) > 3.5, o] { return any(x, o); });
  if (kind == "write_rows" && s.size() == 2 && o.size() == 1) {
    std::vector<Tensor> positions;
    positions.reserve(static_cast<std::size_t>(o[0]));
    for (int t = 0; t < o[0]; ++t) positions.push_back(tensor({t}));
    return forward([x = in.real("x", s), positions, row = in.real("row", {s[1]})] {
      return write_rows(x, positions, row);
    });
  }
  if (kind == "add_rows" && s.size() == 2)
    return forward_backward(in.real("dy", {s[1]}), add_rows, in.real("x", s));
  if (kind == "rfft" && s.size() == 2)
    return forward([x = in.real("x", s)] { return view_as_real(rfft(x)); });
  return std::nullopt;
}

}  // namespace

Workload sized_workload(const std::string& name, const Inputs& in) {
  std::istringstream parts(name);
  std::string kind;
  std::string sizes;
  std::string options;
  std::getline(std::getline(std::getline(parts, kind, ':'), sizes, ':'), options);
  const Dims s = numbers_in(sizes);
  const Dims o = numbers_in(options);

  if (kind == "matmul" && s.size() == 3 && o.size() == 2) {
    const Tensor a = in.real("a", o[0] != 0 ? Shape{s[1], s[0]} : Shape{s[0], s[1]});
    const Tensor b = in.real("b", o[1] != 0 ? Shape{s[2], s[1]} : Shape{s[1], s[2]});
    return forward([=] { return matmul(a, b, {o[0] != 0, o[1] != 0}); });
  }
  if (kind == "linear" && s.size() == 3 && o.size() == 1 && (o[0] == 16 || o[0] == 32)) {
    const Tensor x = in.real("x", {s[0], s[1]});
    const Tensor weights = cast(in.real("w", {s[2], s[1]}), o[0] == 16 ? DType::bfloat16 : DType::float32);
    return forward([=] { return matmul(x, weights, {.transpose_b = true}); });
  }
  if (kind == "qr" && s.size() == 2) return forward([x = in.real("x", s)] { return qr(x).r; });
  if (kind == "svd" && s.size() == 2) return forward([x = in.real("x", s)] { return svd(x).s; });
  if (kind == "eigh" && s.size() == 2) return forward([x = in.real("x", s)] { return eigh(x).values; });
  if (kind == "conv" && s.size() == 4 && o.size() == 2) {
    const auto f = [=](const Tensor& x, const Tensor& w) {
      return conv2d(x, w, {.strides = o[1], .padding = o[0] / 2});
    };
    const Tensor x = in.image("x", {s[0], s[1], s[1], s[2]});
    const Tensor w = in.filter("w", {o[0], o[0], s[2], s[3]});
    return forward_backward(in.image("dy", f(x, w).shape()), f, x, w);
  }
  if (kind == "attention" && s.size() == 4 && o.size() == 1) {
    const Shape queries{1, s[0], s[1], s[3]};
    const Shape keys{1, s[0], s[2], s[3]};
    const Tensor q = in.real("q", queries);
    const Tensor k = in.real("k", keys);
    const Tensor v = in.real("v", keys);
    const auto f = [causal = o[0] != 0](const auto&... x) { return attention(x..., {.causal = causal}); };
    return forward_backward(in.real("dy", queries), f, q, k, v);
  }
  if (kind == "layer_norm" || kind == "softmax") {
    const Tensor x = in.real("x", s);
    const auto f = [normalizes = kind == "layer_norm"](const Tensor& t) {
      return normalizes ? layer_norm(t) : softmax(t);
    };
    return forward_backward(in.real("dy", s), f, x);
  }
  if (kind == "sum") return forward([x = in.real("x", s), o] { return sum(x, o); });
  if (kind == "max") return forward([x = in.real("x", s), o] { return max(x, o); });
  if (kind == "transpose") return forward([x = in.real("x", s), o] { return contiguous(transpose(x, o)); });
  if (std::optional<Workload> workload = lopsided_workload(kind, s, o, in)) return *workload;
  throw std::invalid_argument("there is no workload '" + name + "'; see --help");
}

}  // namespace reel::bench
