#include <reel/kernels/gather.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>

#include <reel/detail/message.hpp>

#include "backend.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using kernels::GatherGeometry;
using std::int64_t;

[[noreturn]] void refuse_index(std::string_view op, int64_t index, int axis, const Shape& shape) {
  detail::fail(op, "index ", index, " is out of range for axis ", axis, " of shape ", shape);
}

/// Calls `f` with a pointer to the indices of a `Gather` or a `ScatterAdd`, once all are known to be in
/// range.
template <class F>
void with_indices(const GatherGeometry& geometry, const KernelCall& call, const F& f) {
  visit_index(call.inputs[1].dtype(), [&]<class I>(I) {
    const Tensor dense = storage::dense(call.inputs[1]);
    const I* indices = storage::address<const I>(dense);
    const int64_t size = call.inputs[1].size();
    I low = 0;
    I high = -1;
    for (int64_t i = 0; i < size; ++i) {
      low = std::min(low, indices[i]);
      high = std::max(high, indices[i]);
    }
    if (high >= geometry.length()) refuse_index(geometry.op, high, geometry.axis, geometry.table);
    if (low < 0 && !geometry.skip_negative) refuse_index(geometry.op, low, geometry.axis, geometry.table);
    f(indices);
  });
}

/// Picks `count` slices of `bytes` bytes from one line. If `Bytes` is not 0, it is their size, and each copy
/// is a single move.
template <std::size_t Bytes, class I>
void pick(const std::byte* line, const I* indices, int64_t count, int64_t bytes, std::byte* to) {
  const std::size_t size = Bytes != 0 ? Bytes : static_cast<std::size_t>(bytes);
  for (int64_t i = 0; i < count; ++i, to += size) {
    if (indices[i] < 0) {
      std::memset(to, 0, size);
    } else {
      std::memcpy(to, line + static_cast<std::size_t>(indices[i]) * size, size);
    }
  }
}

/// Copies the picked slices out of a view, and touches nothing else of it.
template <class I>
void pick_from_view(const GatherGeometry& geometry, const KernelCall& call, const I* indices) {
  const Tensor& table = call.inputs[0];
  const auto element = static_cast<int64_t>(size_of(table.dtype()));
  const int64_t count = geometry.count();
  const int64_t outer = geometry.outer();
  const int64_t bytes = geometry.inner() * element;
  Walk<1> lines;
  Walk<1> slice;
  for (int axis = 0; axis < table.rank(); ++axis) {
    if (axis != geometry.axis)
      (axis < geometry.axis ? lines : slice).add(table.shape()[axis], {table.strides()[axis] * element});
  }
  const int64_t stride = table.strides()[geometry.axis] * element;
  const int64_t step = slice.inner().strides[0];
  CpuBackend::of(call).threads().for_ranges(
      lines.count() * count, geometry.inner() + 8, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t index = indices[i / count / outer * count + i % count];
          std::byte* to = call.output<std::byte>() + i * bytes;
          if (index < 0) {
            std::memset(to, 0, static_cast<std::size_t>(bytes));
            continue;
          }
          const std::byte* first = call.input<std::byte>(0) + lines.at(i / count)[0] + index * stride;
          const int64_t run = step == element ? slice.inner().size : 1;
          for (int64_t k = 0; k < slice.count(); k += run)
            std::memcpy(to + k * element, first + slice.at(k)[0], static_cast<std::size_t>(run * element));
        }
      });
}

void gather(const kernels::Gather& kernel, const KernelCall& call) {
  const GatherGeometry& geometry = kernel.geometry;
  // Picking from a view is this many times slower for each element than copying the view.
  constexpr int64_t view_cost = 8;
  if (!call.inputs[0].is_dense() && view_cost * call.outputs[0].size() < call.inputs[0].size())
    return with_indices(geometry, call,
                        [&](const auto* indices) { pick_from_view(geometry, call, indices); });
  const Tensor dense = storage::dense(call.inputs[0]);
  const int64_t outer = geometry.outer();
  const int64_t count = geometry.count();
  const int64_t bytes = geometry.inner() * static_cast<int64_t>(size_of(call.outputs[0].dtype()));
  const int64_t line_bytes = geometry.length() * bytes;
  const auto* table = storage::address<const std::byte>(dense);
  auto* picked = call.output<std::byte>();
  with_indices(geometry, call, [&]<class I>(const I* indices) {
    const auto loop = bytes == 4   ? pick<4, I>
                      : bytes == 8 ? pick<8, I>
                      : bytes == 1 ? pick<1, I>
                                   : pick<0, I>;
    CpuBackend::of(call).threads().for_ranges(
        geometry.batch() * outer * count, geometry.inner() + 1, [&](int64_t begin, int64_t end) {
          for (int64_t line = begin / count; begin < end; ++line) {
            const int64_t first = begin - line * count;
            const int64_t run = std::min(count - first, end - begin);
            loop(table + line * line_bytes, indices + line / outer * count + first, run, bytes,
                 picked + begin * bytes);
            begin += run;
          }
        });
  });
}

/// The error of a running float32 sum grows with its number of terms, so the slices that get many are summed
/// in double. There are few of those, which a table of doubles for all slices would not take advantage of.
class CrowdedSlices {
 public:
  template <class I>
  CrowdedSlices(const GatherGeometry& geometry, const I* indices, bool rounds, detail::Pool& pool)
      : slots_(pool, rounds && geometry.count() > most_terms ? geometry.batch() * geometry.length() : 0) {
    if (slots_.data() == nullptr) return;
    const int64_t batches = geometry.batch();
    const int64_t length = geometry.length();
    const int64_t count = geometry.count();
    std::fill_n(slots_.data(), batches * length, 0);
    for (int64_t batch = 0; batch < batches; ++batch, indices += count) {
      int64_t* terms = slots_.data() + batch * length;
      for (int64_t i = 0; i < count; ++i) {
        if (indices[i] >= 0) ++terms[indices[i]];
      }
    }
    for (int64_t i = 0; i < batches * length; ++i) slots_[i] = slots_[i] > most_terms ? size_++ : -1;
  }

  int64_t size() const { return size_; }
  /// For each batch and index, its number among the crowded ones, or -1. Only if there are any.
  const int64_t* slots() const { return slots_.data(); }

 private:
  static constexpr int64_t most_terms = 64;

  Scratch<int64_t> slots_;
  int64_t size_ = 0;
};

template <class Total, class T>
void add_to(Total* __restrict total, const T* __restrict term, int64_t size) {
  for (int64_t i = 0; i < size; ++i) total[i] += static_cast<Total>(term[i]);
}

/// `inner` is the number of `T` in a slice.
template <class T, class I>
void scatter_slices(const GatherGeometry& geometry, const KernelCall& call, const I* indices, int64_t inner) {
  const int64_t outer = geometry.outer();
  const int64_t count = geometry.count();
  const int64_t length = geometry.length();
  const int64_t lines = geometry.batch() * outer;
  const CrowdedSlices crowded(geometry, indices, std::is_same_v<T, float>, call.backend.pool());
  const Scratch<double> totals(call.backend.pool(), outer * crowded.size() * inner);
  std::fill_n(totals.data(), outer * crowded.size() * inner, 0.0);

  // Slices `low` to `high` of one line. It looks through all the line's indices for those that are its own.
  const auto fill = [&](int64_t line, int64_t low, int64_t high) {
    T* table = call.output<T>() + line * length * inner;
    const T* from = call.input<T>(0) + line * count * inner;
    const I* index = indices + line / outer * count;
    const int64_t* slot = crowded.size() > 0 ? crowded.slots() + line / outer * length : nullptr;
    double* total = totals.data() + line % outer * crowded.size() * inner;
    std::fill(table + low * inner, table + high * inner, T{0});
    for (int64_t i = 0; i < count; ++i, from += inner) {
      if (index[i] < low || index[i] >= high) continue;
      if (slot != nullptr && slot[index[i]] >= 0) {
        add_to(total + slot[index[i]] * inner, from, inner);
      } else {
        add_to(table + index[i] * inner, from, inner);
      }
    }
    if (slot == nullptr) return;
    for (int64_t s = low; s < high; ++s) {
      if (slot[s] < 0) continue;
      for (int64_t j = 0; j < inner; ++j) table[s * inner + j] = static_cast<T>(total[slot[s] * inner + j]);
    }
  };
  // Threads share a line only if adding its slices costs more than looking through its indices again.
  ThreadPool& threads = CpuBackend::of(call).threads();
  const int64_t shares = inner >= 8 ? ceil_div(threads.threads(), lines) : 1;
  const int64_t share = ceil_div(length, shares);
  threads.for_ranges(lines * shares, (length + count) * inner / shares, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t low = std::min(i % shares * share, length);
      fill(i / shares, low, std::min(low + share, length));
    }
  });
}

void scatter_add(const kernels::ScatterAdd& kernel, const KernelCall& call) {
  const GatherGeometry& geometry = kernel.geometry;
  const bool complex = dtypes::complexes.contains(call.outputs[0].dtype());
  with_indices(geometry, call, [&](const auto* indices) {
    visit_number(detail::part_dtype(call.outputs[0].dtype()), [&]<class T>(T) {
      scatter_slices<T>(geometry, call, indices, geometry.inner() * (complex ? 2 : 1));
    });
  });
}

template <class I>
int64_t flat_position(const kernels::FlatIndex& kernel, const I* coordinates) {
  int64_t position = 0;
  bool skipped = false;
  for (int axis = 0; axis < kernel.shape.size(); ++axis) {
    const int64_t index = coordinates[axis];
    if (index >= 0 && index < kernel.shape[axis]) {
      position = position * kernel.shape[axis] + index;
    } else if (index < 0 ? kernel.skip_negative : kernel.skip_beyond) {
      skipped = true;
    } else {
      refuse_index(kernel.op, index, axis, kernel.shape);
    }
  }
  return skipped ? -1 : position;
}

/// Calls `f` with pointers to the only input and the only output, which are both indices.
template <class F>
void map_indices(const KernelCall& call, const F& f) {
  visit_index(call.inputs[0].dtype(), [&]<class I>(I) {
    visit_index(call.outputs[0].dtype(), [&]<class O>(O) { f(call.input<I>(0), call.output<O>()); });
  });
}

void flat_index(const kernels::FlatIndex& kernel, const KernelCall& call) {
  map_indices(call, [&]<class I, class O>(const I* coordinates, O* positions) {
    const int64_t size = call.outputs[0].size();
    for (int64_t i = 0; i < size; ++i)
      positions[i] = static_cast<O>(flat_position(kernel, coordinates + i * kernel.shape.size()));
  });
}

void last_writer(const kernels::LastWriter& kernel, const KernelCall& call) {
  map_indices(call, [&]<class I, class O>(const I* indices, O* writers) {
    const int64_t count = call.inputs[0].size();
    std::iota(writers, writers + kernel.length, O{0});
    for (int64_t j = 0; j < count; ++j) {
      if (indices[j] < 0 || indices[j] >= kernel.length)
        refuse_index(kernels::LastWriter::name, indices[j], 0, {kernel.length});
      writers[indices[j]] = static_cast<O>(kernel.length + j);
    }
  });
}

void overwrite(const kernels::Overwrite& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const std::size_t bytes = static_cast<std::size_t>(y.size() / kernel.rows) * size_of(y.dtype());
  const Tensor updates = storage::dense(call.inputs[0]);
  with_indices({.table = {kernel.rows}, .indices = {}, .op = kernels::Overwrite::name}, call,
               [&](const auto* indices) {
                 if (storage::buffer(call.inputs[2]) != storage::buffer(y))
                   call.backend.copy(call.inputs[2], y);
                 for (std::size_t j = 0; std::cmp_less(j, call.inputs[1].size()); ++j)
                   std::memcpy(storage::address(y) + static_cast<std::size_t>(indices[j]) * bytes,
                               storage::address(updates) + j * bytes, bytes);
               });
}

}  // namespace

void add_gather_kernels(KernelTable& table) {
  table.add<kernels::Gather>(gather, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::Overwrite>(overwrite, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::ScatterAdd>(scatter_add, {.dtypes = dtypes::wide_numbers | dtypes::complexes});
  table.add<kernels::FlatIndex>(flat_index, {.dtypes = dtypes::indices});
  table.add<kernels::LastWriter>(last_writer, {.dtypes = dtypes::indices});
}

}  // namespace reel::cpu_backend
