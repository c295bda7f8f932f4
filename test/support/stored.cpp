#include "stored.hpp"

#include <algorithm>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "source_folder.hpp"

namespace reel::test {
namespace {

/// Undefined if the record's next case has no such entry.
Tensor stored_entry(const Record& record, const std::string& entry) {
  static const auto* const answers =
      new NamedTensors(io::load(source_folder() / "test/ops/pytorch_answers.safetensors", {.device = cpu()}));
  const auto index = std::ranges::count_if(record.cases, &Case::is_stored);
  const auto found = answers->find(record.name + "." + std::to_string(index) + "." + entry);
  return found != answers->end() ? found->second : Tensor();
}

Array array_of(const Tensor& x) { return {x.shape(), x.to_vector<double>()}; }

}  // namespace

void check_stored(Record& record, const std::function<Tensor(Tensors)>& op, const CaseOptions& options) {
  const Tensor y = stored_entry(record, "y");
  Case tested{{},
              [op](Tensors x) {
                const FloatScope scope(!x.empty() && x[0].dtype() == DType::float64 ? DType::float64
                                                                                    : DType::float32);
                return op(x);
              },
              [expected = array_of(y)](Arrays /*inputs*/) { return expected; },
              options};
  tested.is_stored = true;
  tested.options.dtype = y.dtype() == DType::float64 ? DType::float32 : y.dtype();
  if (const Tensor dy = stored_entry(record, "dy"); dy.defined()) tested.gradients.push_back(array_of(dy));
  for (std::string i = "0"; stored_entry(record, "x" + i).defined();
       i = std::to_string(tested.inputs.size())) {
    const Tensor x = stored_entry(record, "x" + i);
    const Tensor dx = stored_entry(record, "dx" + i);
    tested.inputs.push_back({x.shape(), 0, 0, x.dtype(), x.to_vector<double>(), dx.defined()});
    if (dx.defined()) tested.gradients.push_back(array_of(dx));
  }
  record.cases.push_back(std::move(tested));
}

void check_all_stored(Record& record, const std::function<Tensor(Tensors)>& op, const CaseOptions& options) {
  do {
    check_stored(record, op, options);
  } while (stored_entry(record, "y").defined());
}

Tensor packed(std::initializer_list<Tensor> results) {
  Tensor all;
  for (const Tensor& result : results) all = all.defined() ? concat({all, flatten(result)}) : flatten(result);
  return all;
}

}  // namespace reel::test
