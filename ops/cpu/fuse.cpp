// A program runs tile by tile: each step is the loop of its row, over values that stay in the first-level
// cache.

#include <reel/kernels/fused.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

#include <reel/detail/short_list.hpp>

#include "backend.hpp"
#include "copy.hpp"
#include "prefetch.hpp"
#include "rows.hpp"
#include "streaming_store.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using kernels::max_arity;
using kernels::Program;
using std::int64_t;

constexpr int64_t tile_bytes = 2048;

/// One thread's run of a program.
template <class T>
class Interpreter {
 public:
  Interpreter(const Program& program, const KernelCall& call)
      : program_(program),
        call_(call),
        store_(call),
        slots_(call.backend.pool(), program.slot_count * tile),
        values_(call.backend.pool(), std::ssize(program.slots)),
        steps_(call.backend.pool(), std::ssize(program.steps)),
        walks_(call.backend.pool(), static_cast<std::size_t>(program.inputs)) {
    for (int64_t i = 0; const int slot : program.slots) values_[i++] = {&slots_[slot * tile], 1, false};
    const Shape& shape = call.outputs[0].shape();
    for (int i = 0; i < program.inputs; ++i) {
      const Strides strides = broadcast_strides(call.inputs[i].layout(), shape.size());
      InputWalk& walk = walks_[static_cast<std::size_t>(i)];
      for (int axis = 0; axis < shape.size(); ++axis) walk.add(shape[axis], {strides[axis]});
      const int64_t step = walk.inner().strides[0];
      if (walk.rank() <= 1 && (step == 0 || step == 1))
        values_[i] = {storage::address<T>(call.inputs[i]), step, true};
    }
    for (int i = 0; const int result : program.results) {
      if (!store_.streams()) values_[result] = {call.output<T>(i++), 1, true};
    }
    for (int64_t i = 0; const Program::Step& step : program.steps) {
      Prepared& prepared = steps_[i++];
      prepared.loop = row_loop<T>(CpuBackend::of(call), step.formula);
      for (std::size_t k = 0; k < max_arity; ++k) {
        prepared.numbers[k] = static_cast<T>(step.numbers[k]);
        const Value value = step.operands[k] == Program::number ? Value{&prepared.numbers[k], 0, true}
                                                                : values_[step.operands[k]];
        prepared.operands[k] = {value.data, 0, value.step};
        prepared.moves[k] = value.whole ? value.step : 0;
      }
    }
  }

  void run(int64_t begin, int64_t end) const {
    const int64_t steps = std::ssize(program_.steps);
    for (; begin < end; begin += tile) {
      const int64_t count = std::min(tile, end - begin);
      for (int i = 0; i < program_.inputs; ++i) {
        if (!values_[i].whole) gather(i, begin, count);
      }
      for (int64_t i = 0, prefetched = 0; i < steps; ++i) {
        // Prefetch the inputs' next tile, spread over the steps so that loads overlap arithmetic.
        for (; prefetched * steps <= i * program_.inputs && prefetched < program_.inputs; ++prefetched) {
          const Value& input = values_[prefetched];
          if (input.whole && input.step != 0 && begin + 2 * tile <= end)
            prefetch_run(input.at(begin + tile), tile);
        }
        const Prepared& step = steps_[i];
        std::array<MapOperand<T>, max_arity> operands = step.operands;
        for (std::size_t k = 0; k < max_arity; ++k) operands[k].data += begin * step.moves[k];
        step.loop(operands.data(), values_[program_.inputs + i].at(begin), 1, count, count);
      }
      for (int i = 0; const int result : program_.results) {
        if (store_.streams())
          store_.copy(call_.output<T>(i++) + begin, values_[result].data, count * int64_t{sizeof(T)});
      }
    }
  }

 private:
  static constexpr int64_t tile = tile_bytes / int64_t{sizeof(T)};
  using InputWalk = Walk<1, max_rank>;

  /// Either a whole tensor, with a step of 0 or 1, or a slot that holds one tile.
  struct Value {
    T* data;
    int64_t step;
    bool whole;
    T* at(int64_t position) const { return whole ? data + position * step : data; }
  };

  struct Prepared {
    MapLoop<T> loop;
    std::array<T, max_arity> numbers;
    /// For position 0, and how far each moves with the position.
    std::array<MapOperand<T>, max_arity> operands;
    std::array<int64_t, max_arity> moves;
  };

  void gather(int input, int64_t begin, int64_t count) const {
    const InputWalk& walk = walks_[static_cast<std::size_t>(input)];
    const int64_t step = walk.inner().strides[0];
    T* to = values_[input].data;
    walk.for_tiles(begin, begin + count, [&](const InputWalk::Tile& part) {
      for (int64_t r = 0; r < part.rows; ++r, to += part.length) {
        const T* from = call_.input<T>(input) + part.offsets[0] + r * walk.row().strides[0];
        copy_run(from, step, to, 1, part.length);
      }
    });
  }

  const Program& program_;
  const KernelCall& call_;
  StreamingStore store_;
  Scratch<T> slots_;
  Scratch<Value> values_;
  Scratch<Prepared> steps_;
  detail::ShortList<InputWalk> walks_;
};

void fused(const kernels::Fused& kernel, const KernelCall& call) {
  const int64_t cost = ceil_div(std::ssize(kernel.program->steps), 2);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(call.outputs[0].size(), cost, [&](int64_t begin, int64_t end) {
      Interpreter<T>(*kernel.program, call).run(begin, end);
    });
  });
}

}  // namespace

void add_fuse_kernels(KernelTable& table) {
  table.add<kernels::Fused>(fused, {.dtypes = dtypes::floats, .strided = true});
}

}  // namespace reel::cpu_backend
