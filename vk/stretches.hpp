#pragma once

#include <algorithm>
#include <cstdint>

#include "launch.hpp"

// Splitting dense tensors that exceed the device's limit on a binding, between rows that a kernel takes one
// by one: the images of a batch, the tokens of a sequence, the samples of a channel.
namespace reel::vk {

/// The rows from `first` on, of `total`.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::int64_t total = 0;

  bool is_whole() const noexcept { return rows == total; }
  /// These rows of `x`, which is dense or absent. Unless they are all, they come as a matrix.
  Tensor operator()(const Tensor& x) const;
};

/// How many of the `rows` of each of `tensors` can be bound at once. The first tensor is defined. At least 1,
/// unless there are none.
std::int64_t bindable_rows(std::int64_t rows, Tensors tensors);

/// Calls `f` with each stretch of the `rows` of `tensors`; once if there are none.
template <class F>
void for_each_stretch(std::int64_t rows, Tensors tensors, const F& f) {
  const std::int64_t step = bindable_rows(rows, tensors);
  std::int64_t first = 0;
  do {
    f(Stretch{first, std::min(step, rows - first), rows});
    first += step;
  } while (first < rows);
}

/// A fold of `results` that has `terms_in_row` terms in each row of `tensors`. `launch` gives the `Launch`
/// for a stretch.
template <class MakeLaunch>
void fold_stretches(std::int64_t results, std::int64_t rows, std::int64_t terms_in_row, Tensors tensors,
                    const MakeLaunch& launch) {
  const std::int64_t step = bindable_rows(rows, tensors);
  if (step == rows) return launch(Stretch{0, rows, rows}).fold({results, rows * terms_in_row});
  const std::int64_t count = ceil_div(rows, step);
  const Tensor states =
      storage::allocate(storage::backend(**tensors.begin()), {{count * results, fold_state_words}});
  for_each_stretch(rows, tensors, [&](const Stretch& s) {
    launch(s).fold({results, s.rows * terms_in_row}, {states, s.first / step});
  });
  launch(Stretch{0, step, rows}).fold({results, count}, {states});
}

}  // namespace reel::vk
