#include "finisher.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "rows.hpp"

namespace reel::cpu_backend {

using std::int64_t;

// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)

template <class T>
Finisher<T>::Finisher(const KernelCall& call, const kernels::Epilogue& epilogue)
    : output_(call.output<T>()), columns_(call.outputs[0].shape().back()) {
  if (!epilogue.active()) return;
  Step& step = steps_[step_count_++];
  step = {.loop = row_loop<T>(CpuBackend::of(call), epilogue.formula()),
          .arity = 2,
          .numbers = {static_cast<T>(epilogue.alpha)},
          .operands = {{{Place::Kind::block, 0, nullptr}, {Place::Kind::scalar, 0, step.numbers.data()}}},
          .in_block = true};
  find_bounds(epilogue.formula(), {});
}

template <class T>
Finisher<T>::Finisher(const KernelCall& call, const kernels::Program& program)
    : output_(call.output<T>()), columns_(call.outputs[0].shape().back()), step_count_(program.steps.size()) {
  using Kind = typename Place::Kind;
  const auto place_of = [&](int value) -> Place {
    if (value == 0) return {Kind::block, 0, nullptr};
    if (value >= program.inputs) {
      const auto step = static_cast<std::size_t>(value - program.inputs);
      return {steps_[step].in_block ? Kind::block : Kind::temporary, step, nullptr};
    }
    const Tensor& x = call.inputs[kernels::epilogue_operands + value - 1];
    const Kind kind = x.size() == 1 ? Kind::scalar : x.size() == columns_ ? Kind::columns : Kind::elements;
    reads_columns_ |= kind == Kind::columns;
    return {kind, 0, storage::address<const T>(x)};
  };
  int in_block = 0;
  for (std::size_t i = 0; i < step_count_; ++i) {
    const kernels::Program::Step& given = program.steps[i];
    Step& step = steps_.at(i);
    step.loop = row_loop<T>(CpuBackend::of(call), given.formula);
    step.arity = static_cast<std::size_t>(row_of(given.formula).arity);
    for (std::size_t k = 0; k < step.arity; ++k) {
      step.numbers[k] = static_cast<T>(given.numbers[k]);
      step.operands[k] = given.operands[k] == kernels::Program::number
                             ? Place{Kind::scalar, 0, &step.numbers[k]}
                             : place_of(given.operands[k]);
    }
    // A step overwrites the block unless a later one reads what is there, so the last always does.
    step.in_block = std::ranges::none_of(std::span(program.steps).subspan(i + 1), [&](const auto& later) {
      return std::ranges::count(later.operands, in_block) > 0;
    });
    if (step.in_block) in_block = program.inputs + static_cast<int>(i);
  }
  const kernels::Program::Step& first = program.steps[0];
  if (step_count_ == 1 &&
      std::ranges::count(first.operands, kernels::Program::number) == kernels::max_arity - 1 &&
      first.operands[0] == 0)
    find_bounds(first.formula, first.numbers);
}

template <class T>
void Finisher<T>::find_bounds(kernels::Formula formula,
                              const std::array<double, kernels::max_arity>& numbers) {
  using kernels::Formula;
  constexpr T relu6_limit = 6;
  if (formula == Formula::Clip) {
    bounds_ = {static_cast<T>(numbers[1]), static_cast<T>(numbers[2])};
    clamps_ = bounds_[0] <= bounds_[1];
  } else if (formula == Formula::Relu || formula == Formula::Relu6) {
    bounds_ = {0, formula == Formula::Relu6 ? relu6_limit : std::numeric_limits<T>::infinity()};
    clamps_ = true;
  }
}

template <class T>
void Finisher<T>::operator()(T* base, const int64_t* offsets, int64_t rows, int64_t length) const {
  if (step_count_ == 0) return;
  for (int64_t first = 0, end = 1; first < rows; first = end++) {
    const int64_t stride = end < rows ? offsets[end] - offsets[first] : length;
    while (end < rows && offsets[end] - offsets[end - 1] == stride) ++end;
    (*this)(base + offsets[first], base + offsets[first], end - first, length, stride);
  }
}

template <class T>
void Finisher<T>::run(T* values, int64_t position, int64_t rows, int64_t length, int64_t stride) const {
  if (length == stride && !reads_columns_) length *= std::exchange(rows, 1);
  if (step_count_ == 1) return run_tile(values, position, rows, length, stride);
  const int64_t tile_rows = std::max<int64_t>(tile / length, 1);
  for (int64_t row = 0; row < rows; row += tile_rows) {
    for (int64_t column = 0; column < length; column += tile) {
      const int64_t offset = row * stride + column;
      run_tile(values + offset, position + offset, std::min(tile_rows, rows - row),
               std::min(tile, length - column), stride);
    }
  }
}

template <class T>
void Finisher<T>::run_tile(T* values, int64_t position, int64_t rows, int64_t length, int64_t stride) const {
  alignas(64) std::array<std::array<T, tile>, max_steps - 1> temporaries;
  const int64_t column = reads_columns_ ? position % columns_ : 0;
  const auto operand = [&](const Place& place) -> MapOperand<T> {
    switch (place.kind) {
      case Place::Kind::block:
        return {values, stride, 1};
      case Place::Kind::temporary:
        return {temporaries[place.index].data(), length, 1};
      case Place::Kind::columns:
        return {place.data + column, 0, 1};
      case Place::Kind::elements:
        return {place.data + position, stride, 1};
      case Place::Kind::scalar:
        break;
    }
    return {place.data, 0, 0};
  };
  for (std::size_t i = 0; i < step_count_; ++i) {
    const Step& step = steps_[i];
    std::array<MapOperand<T>, kernels::max_arity> operands;
    for (std::size_t k = 0; k < step.arity; ++k) operands[k] = operand(step.operands[k]);
    step.loop(operands.data(), step.in_block ? values : temporaries[i].data(), rows, length,
              step.in_block ? stride : length);
  }
}

// NOLINTEND(cppcoreguidelines-pro-type-member-init)

template class Finisher<float>;
template class Finisher<double>;

}  // namespace reel::cpu_backend
