#include <reel/kernels/elementwise.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

#include "backend.hpp"
#include "prefetch.hpp"
#include "rows.hpp"
#include "streaming_store.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::max_arity;
using OperandWalk = Walk<max_arity, max_rank>;

/// One call of a row, computed in T. The loops take only T, at steps of 0 or 1; any other operand, and a bool
/// result, passes through a buffer, a tile at a time.
template <class T>
class Mapping {
 public:
  Mapping(const kernels::Elementwise& kernel, const KernelCall& call) : call_(call), out_(call.outputs[0]) {
    loop_ = row_loop<T>(CpuBackend::of(call), kernel.formula);
    flat_ = out_.dtype() == dtype_of<T>;
    for (std::size_t k = 0; k < arity(); ++k) {
      const Tensor& x = call.inputs[static_cast<int>(k)];
      if (x.defined()) {
        whole_[k] = {storage::address<const T>(x), 0, x.size() > 1 ? 1 : 0};
        flat_ &= x.dtype() == dtype_of<T> && (x.size() == 1 || (x.is_dense() && x.size() == out_.size()));
      } else {
        constants_[k] = static_cast<T>(kernel.constants[k]);
        whole_[k] = {&constants_[k], 0, 0};
      }
    }
  }

  void run() const {
    ThreadPool& threads = CpuBackend::of(call_).threads();
    if (flat_)
      return threads.for_ranges(out_.size(), 1,
                                [&](std::int64_t begin, std::int64_t end) { run_flat(begin, end); });
    const OperandWalk walk = plan();
    threads.for_ranges(out_.size(), 1, [&](std::int64_t begin, std::int64_t end) {
      walk.for_tiles(begin, end, tile_limit, [&](const OperandWalk::Tile& tile) { run_tile(walk, tile); });
    });
  }

 private:
  static constexpr std::int64_t tile_limit = 1024;
  using Buffer = std::array<T, tile_limit>;

  std::size_t arity() const { return static_cast<std::size_t>(call_.inputs.size()); }

  void run_flat(std::int64_t begin, std::int64_t end) const {
    StreamingStore store(call_);
    store.write(storage::address<T>(out_), begin, end, 1, [&](std::int64_t first, std::int64_t count, T* to) {
      // The loads pause while each chunk is streamed out, so prefetch some chunks ahead.
      constexpr std::int64_t chunks_ahead = 4;
      const bool prefetches = store.streams() && first + (chunks_ahead + 1) * count <= end;
      std::array<MapOperand<T>, max_arity> operands = whole_;
      for (std::size_t k = 0; k < arity(); ++k) {
        operands[k].data += first * operands[k].step;
        if (prefetches && operands[k].step != 0) prefetch_run(operands[k].data + chunks_ahead * count, count);
      }
      loop_(operands.data(), to, 1, count, count);
    });
  }

  OperandWalk plan() const {
    OperandWalk walk;
    for (int axis = 0; axis < out_.rank(); ++axis) {
      OperandWalk::Offsets strides{};
      for (std::size_t k = 0; k < arity(); ++k) {
        const Tensor& x = call_.inputs[static_cast<int>(k)];
        const int own = x.defined() ? axis - (out_.rank() - x.rank()) : -1;
        if (own >= 0 && x.shape()[own] != 1) strides[k] = x.strides()[own];
      }
      walk.add(out_.shape()[axis], strides);
    }
    return walk;
  }

  template <class Stored>
  static void fill(T* buffer, const MapOperand<Stored>& from, const OperandWalk::Tile& tile) {
    const std::int64_t length = tile.length;
    for (std::int64_t r = 0; r < tile.rows; ++r, buffer += length) {
      const Stored* row = from.data + r * from.row_stride;
      for (std::int64_t i = 0; i < length; ++i) buffer[i] = static_cast<T>(row[i * from.step]);
    }
  }

  void run_tile(const OperandWalk& walk, const OperandWalk::Tile& tile) const {
    std::array<Buffer, max_arity + 1> buffers;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    // Rows much shorter than a register are joined into one.
    const bool joined = tile.length < 8;
    std::array<MapOperand<T>, max_arity> operands = whole_;
    for (std::size_t k = 0; k < arity(); ++k) {
      const Tensor& x = call_.inputs[static_cast<int>(k)];
      if (!x.defined()) continue;
      const std::int64_t row_stride = walk.row().strides[k];
      const std::int64_t step = walk.inner().strides[k];
      if (x.dtype() == DType::boolean) {
        fill<bool>(buffers[k].data(), {storage::address<const bool>(x) + tile.offsets[k], row_stride, step},
                   tile);
      } else {
        operands[k] = {whole_[k].data + tile.offsets[k], row_stride, step};
        if ((step == 0 || step == 1) && (!joined || row_stride == step * tile.length)) continue;
        fill<T>(buffers[k].data(), operands[k], tile);
      }
      operands[k] = {buffers[k].data(), tile.length, 1};
    }

    const std::int64_t count = tile.rows * tile.length;
    const bool narrowed = out_.dtype() == DType::boolean;
    T* result = narrowed ? buffers.back().data() : storage::address<T>(out_) + tile.position;
    loop_(operands.data(), result, joined ? 1 : tile.rows, joined ? count : tile.length, tile.length);
    if (narrowed) std::copy_n(result, count, storage::address<bool>(out_) + tile.position);
  }

  const KernelCall& call_;
  const Tensor& out_;
  MapLoop<T> loop_ = nullptr;
  bool flat_ = false;  // Whether every operand is a T, and either dense or a single value.
  std::array<T, max_arity> constants_{};
  std::array<MapOperand<T>, max_arity> whole_{};
};

void map(const kernels::Elementwise& kernel, const KernelCall& call) {
  visit_number(kernel.dtype == DType::boolean ? DType::int32 : kernel.dtype,
               [&]<class T>(T) { Mapping<T>(kernel, call).run(); });
}

}  // namespace

void add_elementwise_kernels(KernelTable& table) {
  kernels::for_each_row([&]<class K>(K) {
    table.add<K>([](const K& kernel, const KernelCall& call) { map(kernel, call); },
                 {.dtypes = dtypes::wide_numbers | DTypeSet{DType::boolean}, .strided = true});
  });
}

}  // namespace reel::cpu_backend
