#include <reel/kernels/select.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>

#include "backend.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Gives equal numbers equal bytes, which for floats means one zero. False if there is a NaN.
template <class T>
bool canonicalize(T* row, int64_t size) {
  if constexpr (dtypes::complexes.contains(dtype_of<T>)) {
    return canonicalize(reinterpret_cast<typename T::value_type*>(row), 2 * size);
  } else if constexpr (std::is_integral_v<T>) {
    return true;
  } else {
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    for (int64_t i = 0; i < size; ++i) {
      const auto value = static_cast<Real>(row[i]);
      if (std::isnan(value)) return false;
      if (value == 0) row[i] = T{};
    }
    return true;
  }
}

void first_equal(const kernels::FirstEqual& /*kernel*/, const KernelCall& call) {
  const Tensor rows = storage::transfer(call.inputs[0], call.backend);
  const int64_t count = rows.shape(0);
  const int64_t size = rows.size() / count;
  const std::size_t bytes = static_cast<std::size_t>(size) * size_of(rows.dtype());
  char* data = storage::address<char>(rows);
  const auto row = [&](int64_t i) { return data + static_cast<std::size_t>(i) * bytes; };

  // An open-addressed table of the first rows, at most half full.
  const auto capacity = static_cast<int64_t>(std::bit_ceil(2 * static_cast<std::uint64_t>(count)));
  const detail::Scratch<std::int32_t> seen(call.backend.pool(), capacity);
  std::fill_n(seen.data(), capacity, -1);
  auto* first = call.output<std::int32_t>();
  for (std::int32_t i = 0; i < count; ++i) {
    first[i] = i;
    if (!visit_any(rows.dtype(),
                   [&]<class T>(T) { return canonicalize(reinterpret_cast<T*>(row(i)), size); }))
      continue;
    const std::string_view key(row(i), bytes);
    auto at = static_cast<int64_t>(std::hash<std::string_view>()(key)) & (capacity - 1);
    while (seen[at] >= 0 && std::string_view(row(seen[at]), bytes) != key) at = (at + 1) & (capacity - 1);
    if (seen[at] < 0) seen[at] = i;
    first[i] = seen[at];
  }
}

}  // namespace

void add_select_kernels(KernelTable& table) {
  table.add<kernels::FirstEqual>(first_equal, {.dtypes = dtypes::wide_all, .strided = true});
}

}  // namespace reel::cpu_backend
