#include <reel/kernels/sort.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "backend.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

template <class T>
using Key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

/// An unsigned number that has the place of `value` in the kernels' order.
template <class T>
Key<T> key_of(T value) {
  constexpr Key<T> sign = Key<T>{1} << (8 * sizeof(T) - 1);
  const auto bits = std::bit_cast<Key<T>>(value);
  if constexpr (std::is_integral_v<T>) {
    return bits ^ sign;
  } else {
    const Key<T> magnitude = bits & ~sign;
    if (magnitude > std::bit_cast<Key<T>>(std::numeric_limits<T>::infinity())) return ~Key<T>{0};
    return bits == magnitude ? sign + magnitude : sign - magnitude;
  }
}

// An entry is a key and then an index. No two are equal, so any sort of them is stable.
std::uint64_t entry_of(std::uint32_t key, int64_t index) {
  return std::uint64_t{key} << 32U | static_cast<std::uint64_t>(index);
}
std::int32_t index_of(std::uint64_t entry) { return static_cast<std::int32_t>(entry); }

using WideEntry = std::pair<std::uint64_t, int64_t>;
WideEntry entry_of(std::uint64_t key, int64_t index) { return {key, index}; }
std::int32_t index_of(const WideEntry& entry) { return static_cast<std::int32_t>(entry.second); }

/// Leaves the first `count` entries of a row, in order, at the start of `entries`. Whenever its `room` runs
/// out, the best `count` stay, and the worst of those turns most later ones away: O(length + count log
/// count).
template <class T, class Entry>
void select(const kernels::ArgSort& kernel, const T* row, int64_t length, Entry* entries, int64_t room) {
  const Key<T> flip = kernel.descending ? ~Key<T>{0} : 0;
  Entry* const kept = entries + kernel.count;
  Entry* end = entries;
  Entry bar = entry_of(~Key<T>{0}, length);
  const auto prune = [&] {
    std::nth_element(entries, kept - 1, end);
    bar = kept[-1];
    end = kept;
  };
  for (int64_t i = 0; i < length; ++i) {
    const Entry entry = entry_of(key_of(row[i]) ^ flip, i);
    if (bar < entry) continue;
    if (end == entries + room) prune();
    *end++ = entry;
  }
  if (end != kept) prune();
  std::sort(entries, kept);
}

void argsort(const kernels::ArgSort& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const int64_t length = call.inputs[0].shape().back();
  const int64_t rows = call.inputs[0].size() / length;
  const int64_t room = std::min(length, 2 * kernel.count + 16);
  const double task_elements = 4096 * backend.threads().relative_grain();
  const int64_t task_rows = ceil_div(std::max<int64_t>(std::llround(task_elements), 1), length);
  const int64_t tasks = ceil_div(rows, task_rows);
  auto* out = call.output<std::int32_t>();
  visit_number(call.inputs[0].dtype(), [&]<class T>(T) {
    using Entry = decltype(entry_of(Key<T>{}, 0));
    const T* x = call.input<T>(0);
    // A few entries apart, so that no two threads write to one cache line.
    const int64_t space = room + 8;
    const detail::Scratch<Entry> scratch(backend.pool(),
                                         space * (tasks > 1 ? backend.threads().threads() : 1));
    backend.threads().for_tasks(tasks, [&](int64_t task, int thread) {
      Entry* entries = scratch.data() + thread * space;
      for (int64_t row = task * task_rows; row < std::min(rows, (task + 1) * task_rows); ++row) {
        select(kernel, x + row * length, length, entries, room);
        for (int64_t i = 0; i < kernel.count; ++i) out[row * kernel.count + i] = index_of(entries[i]);
      }
    });
  });
}

void searchsorted(const kernels::SearchSorted& kernel, const KernelCall& call) {
  const int64_t length = call.inputs[0].shape().back();
  const int64_t size = call.outputs[0].size();
  const int64_t per_row = call.inputs[0].rank() == 1 ? size : call.inputs[1].shape().back();
  auto* out = call.output<std::int32_t>();
  visit_number(call.inputs[0].dtype(), [&]<class T>(T) {
    const T* sorted = call.input<T>(0);
    const T* values = call.input<T>(1);
    CpuBackend::of(call).threads().for_ranges(size, 16, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* row = sorted + i / per_row * length;
        const Key<T> key = key_of(values[i]);
        const auto before = [&](T element) {
          return kernel.right ? key_of(element) <= key : key_of(element) < key;
        };
        out[i] = static_cast<std::int32_t>(std::partition_point(row, row + length, before) - row);
      }
    });
  });
}

}  // namespace

void add_sort_kernels(KernelTable& table) {
  table.add<kernels::ArgSort>(argsort, {.dtypes = dtypes::wide_numbers});
  table.add<kernels::SearchSorted>(searchsorted, {.dtypes = dtypes::wide_numbers});
}

}  // namespace reel::cpu_backend
