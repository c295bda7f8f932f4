#include "workload.hpp"

#include <algorithm>
#include <iterator>

#include <reel/ops.hpp>

namespace reel::bench {

Tensor Inputs::real(const std::string& name, const Shape& shape, double mean, double stddev) const {
  return file_ ? file_->at(name) : random_normal(shape, mean, stddev);
}

Tensor Inputs::permuted(const std::string& name, const Shape& shape, const Axes& order) const {
  return file_ ? contiguous(transpose(file_->at(name), order)) : random_normal(shape);
}

Tensor Inputs::labels(const std::string& name, const Shape& shape, int classes) const {
  return file_ ? file_->at(name) : cast(random_uniform(shape, 0, classes), DType::int32);
}

void Inputs::load(nn::ModuleBase& model) const {
  if (!file_) return;
  NamedTensors state = *file_;
  state.erase("x");
  state.erase("y");
  model.load_state(state);
}

std::vector<NamedWorkload> workloads() {
  std::vector<NamedWorkload> all = networks();
  std::ranges::copy(small_workloads(), std::back_inserter(all));
  std::ranges::copy(transform_workloads(), std::back_inserter(all));
  return all;
}

std::vector<NamedWorkload> all_workloads() {
  std::vector<NamedWorkload> all = workloads();
  std::ranges::copy(full_size_workloads(), std::back_inserter(all));
  return all;
}

}  // namespace reel::bench
