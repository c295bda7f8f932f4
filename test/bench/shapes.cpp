// Workloads whose names hold their sizes, for sweeps.

#include <sstream>
#include <stdexcept>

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
  if (kind == "conv" && s.size() == 4 && o.size() == 2) {
    const auto f = [=](const Tensor& x, const Tensor& w) {
      return conv2d(x, w, {.strides = o[1], .padding = o[0] / 2});
    };
    const Tensor x = in.image("x", {s[0], s[1], s[1], s[2]});
    const Tensor w = in.filter("w", {o[0], o[0], s[2], s[3]});
    return forward_backward(in.image("dy", f(x, w).shape()), f, x, w);
  }
  if (kind == "sum") return forward([x = in.real("x", s), o] { return sum(x, o); });
  if (kind == "max") return forward([x = in.real("x", s), o] { return max(x, o); });
  if (kind == "transpose") return forward([x = in.real("x", s), o] { return contiguous(transpose(x, o)); });
  throw std::invalid_argument("there is no workload '" + name + "'; see --help");
}

}  // namespace reel::bench
