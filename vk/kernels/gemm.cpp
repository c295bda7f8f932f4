#include "gemm.hpp"

#include <algorithm>
#include <optional>

#include "kernels.hpp"

namespace reel::vk {
namespace {

void multiply_by_dots(Encoder& encoder, const Gemm& gemm, const Tensor& bias, const Tensor& y) {
  const GemmShape& shape = gemm.shape;
  encoder.add(spirv::common::Gemm{.bias = bias,
                                  .y = y,
                                  .epilogue = gemm.epilogue.arguments(),
                                  .batches = shape.batches,
                                  .interleaved = gemm.interleaved});
  encoder.add(spirv::common::GemmDots{.rows = shape.m, .columns = shape.n});
  const GemmOperand& larger = shape.m >= shape.n ? gemm.a : gemm.b;
  const bool batches_are_adjacent = gemm.interleaved && shape.batches > 1;
  encoder.fold(
      {.rows = y.size(), .length = shape.k, .adjacent = larger.along_depth && !batches_are_adjacent});
}

void multiply_by_tiles(Encoder& encoder, const Gemm& gemm, const Tensor& bias, const Tensor& y) {
  const std::string_view op = encoder.op();
  const GemmShape& shape = gemm.shape;
  const auto [tile, parts, part_depth] = plan_gemm(shape, traits_of(y), bound_bytes(y));
  // The epilogue of a split product waits for the sum of its parts.
  const bool is_split = parts > 1;
  const Epilogue epilogue = is_split ? Epilogue() : gemm.epilogue;
  const Tensor products = is_split ? scratch(op, y, {{parts, y.size()}, y.dtype()}) : y;

  encoder.add(spirv::common::Gemm{.bias = bias,
                                  .y = products,
                                  .epilogue = epilogue.arguments(),
                                  .batches = shape.batches,
                                  .interleaved = gemm.interleaved});
  const bool rounds = gemm.precision == Precision::float16 && y.dtype() == DType::float32;
  const std::optional<MatrixShape> offered = rounds ? traits_of(y).matrix_units : std::nullopt;
  const SubgroupGrid grid = offered ? arrange_subgroups(tile, *offered) : SubgroupGrid();
  const MatrixShape units = offered && grid.down > 0 ? *offered : MatrixShape();
  if (grid.down > 0) encoder.use_matrix_units(units.subgroup_size);
  encoder.add(spirv::common::GemmTiles{
      .rows = shape.m,
      .columns = shape.n,
      .depth_size = shape.k,
      .part_depth = part_depth,
      .tiles_down = ceil_div(shape.m, tile.height()),
      .tiles_across = ceil_div(shape.n, tile.width()),
      .quads_down = tile.quads_down,
      .quads_across = tile.quads_across,
      .threads_down = tile.threads_down,
      .threads_across = tile.threads_across,
      .several_stages = tile.threads() > 1 && shape.k > stage_depth,
      .a_along_depth = gemm.a.along_depth,
      .a_access = gemm.a.access,
      .b_along_depth = gemm.b.along_depth,
      .b_access = gemm.b.access,
      .matrix_shape = {.matrix_rows = units.m, .matrix_columns = units.n, .matrix_depth = units.k},
      .subgroups_down = grid.down,
      .subgroups_across = grid.across});
  encoder.set_packed(packs(shape.n, {&products, &bias}) && epilogue.packs(shape.n, products));
  const std::int64_t tiles = parts * tile.count(shape);
  const std::int64_t threads = std::max(group_size, tile.threads());
  encoder.set_group_size(threads);
  const std::int64_t tiles_in_group = threads / tile.threads();
  const std::int64_t tile_cost = tile.height() * tile.width() * (2 * part_depth + element_cost);
  encoder.run_groups(ceil_div(tiles, tiles_in_group), tiles, tiles_in_group * tile_cost);
  if (!is_split) return;

  Launch(op, y, is_real(op, y.dtype()) ? spirv::gemm_parts : spirv::gemm_parts_int,
         {.parts = products,
          .y = y,
          .part_size = y.size(),
          .columns = gemm.interleaved ? shape.batches * shape.n : shape.n,
          .epilogue = gemm.epilogue.arguments()})
      .fold({y.size(), parts});
}

}  // namespace

void finish_product(Encoder& encoder, const Gemm& gemm, const Tensor& bias, const Tensor& y) {
  if (gemm.dots) return multiply_by_dots(encoder, gemm, bias, y);
  multiply_by_tiles(encoder, gemm, bias, y);
}

}  // namespace reel::vk
