#pragma once

#include "record.hpp"

namespace reel::test {

/// Adds the record's next case from test/ops/pytorch_answers.py, with PyTorch's result and gradients in
/// float64. `op` runs in a `FloatScope` of its first input's precision.
void check_stored(Record& record, const std::function<Tensor(Tensors)>& op, const CaseOptions& options = {});
/// The same for all its cases that are left.
void check_all_stored(Record& record, const std::function<Tensor(Tensors)>& op,
                      const CaseOptions& options = {});

/// Several results, as that script stores them: flattened, one after the other.
Tensor packed(std::initializer_list<Tensor> results);

}  // namespace reel::test
