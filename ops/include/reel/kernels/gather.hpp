#pragma once

#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// How indices pick from a table. The table is seen as [batch, outer, length, inner], the indices as
/// [batch, count], and what they pick as [batch, outer, count, inner].
struct GatherGeometry {
  Shape table;
  Shape indices;
  int axis = 0;
  int batch_dims = 0;
  /// Whether a negative index picks zeros. If not, it is an error, as an index of `length` or more always is.
  bool skip_negative = false;
  /// The name that errors are reported under. It must outlive every tape: a literal.
  std::string_view op = "gather";

  std::int64_t batch() const { return table.slice(0, batch_dims).product(); }
  std::int64_t outer() const { return table.slice(batch_dims, axis).product(); }
  std::int64_t length() const { return table[axis]; }
  std::int64_t inner() const { return table.slice(axis + 1, table.size()).product(); }
  std::int64_t count() const { return indices.slice(batch_dims, indices.size()).product(); }
  Shape picked() const {
    return table.slice(0, axis)
        .concat(indices.slice(batch_dims, indices.size()))
        .concat(table.slice(axis + 1, table.size()));
  }
  bool operator==(const GatherGeometry&) const = default;
};

/// (table, int32 or int64 indices) -> picked.
struct REEL_API Gather {
  static constexpr std::string_view name = "gather";
  GatherGeometry geometry;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const Gather&) const = default;
};

/// (picked, indices) -> a table of zeros with each slice added at its index: the adjoint of
/// `Gather`.
struct REEL_API ScatterAdd {
  static constexpr std::string_view name = "scatter_add";
  GatherGeometry geometry;
  TensorSpec infer(Inputs inputs) const;
};

/// (int32 or int64 coordinates [..., rank of `shape`]) -> their row-major positions in `shape`, as int32
/// unless that is too narrow. Each coordinate is checked against its own axis.
struct REEL_API FlatIndex {
  static constexpr std::string_view name = "flat_index";
  Shape shape;
  /// As in `GatherGeometry`.
  std::string_view op = name;
  /// Whether a negative coordinate gives -1. If not, it is an error.
  bool skip_negative = false;
  /// The same for a coordinate beyond the end of its axis.
  bool skip_beyond = false;
  TensorSpec infer(Inputs inputs) const;
};

/// (indices [count], all below `length`) -> for each i below `length`, `length + j` for the last j whose
/// index is i, or i if there is none.
struct REEL_API LastWriter {
  static constexpr std::string_view name = "last_writer";
  std::int64_t length = 0;
  TensorSpec infer(Inputs inputs) const;
};

/// (updates [count, row], indices [count], x) -> x, seen as `rows` rows, with row `indices[j]` replaced by
/// update j. Of several updates to one row the last wins. Only x may be moved in.
struct REEL_API Overwrite {
  static constexpr std::string_view name = "overwrite";
  static constexpr bool in_place = true;
  std::int64_t rows = 0;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
