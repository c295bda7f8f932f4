#include <reel/io/table.hpp>

#include <algorithm>
#include <limits>

#include <reel/storage.hpp>

#include "reading.hpp"
#include "staging.hpp"
#include "text.hpp"

namespace reel::io {

const Column& Table::column(std::string_view name) const {
  const auto exact = std::ranges::find(columns, name, &Column::name);
  if (exact != columns.end()) return *exact;
  const auto similar = [&](const Column& other) { return is_like_column_name(name, other.name); };
  if (std::ranges::count_if(columns, similar) == 1) return *std::ranges::find_if(columns, similar);

  constexpr std::size_t most_listed = 40;
  std::string names;
  for (std::size_t i = 0; i < std::min(columns.size(), most_listed); ++i)
    detail::add_to_list(names, quote(columns[i].name));
  detail::fail("Table::column", "there is no column ", quote(name), " among ", names,
               columns.size() > most_listed ? ", ..." : "");
}

Tensor Table::matrix(const std::vector<std::string>& names) const {
  const std::size_t width = names.empty() ? columns.size() : names.size();
  const Destination destination({});
  const Tensor result = destination.allocate({rows(), width}, DType::float32);
  auto* out = storage::address<float>(result);
  for (std::size_t c = 0; c < width; ++c) {
    const Column& source = names.empty() ? columns[c] : column(names[c]);
    if (source.values.size() != rows()) {
      detail::fail("Table::matrix", "column ", quote(source.name), " has ", source.values.size(),
                   " values, and the first has ", rows());
    }
    const std::vector<float> values = source.values.to_vector<float>();
    for (std::size_t row = 0; row < values.size(); ++row) {
      const bool empty = source.is_categorical() && values[row] < 0;
      out[row * width + c] = empty ? std::numeric_limits<float>::quiet_NaN() : values[row];
    }
  }
  return result.to(destination.device);
}

}  // namespace reel::io
