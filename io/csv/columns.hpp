#pragma once

#include "grid.hpp"

namespace reel::io::csv {

/// Turns the cells of a grid into columns of numbers or of categories.
Table read_columns(Grid grid, const CsvOptions& options);

}  // namespace reel::io::csv
