#include "winograd.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <reel/detail/derived.hpp>
#include <reel/detail/optional_input.hpp>

#include "packed_matrix.hpp"
#include "prefetch.hpp"
#include "simd/gemm.hpp"
#include "simd/winograd.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using kernels::ConvGeometry;
using kernels::WindowAxis;
using std::int64_t;

constexpr int64_t widest_register = 16;
constexpr int64_t filter_taps = 9;
/// The most tiles of one product.
constexpr int64_t max_block_tiles = 48;
/// The output channels of one product.
constexpr int64_t slice_channels = 64;

/// The gap keeps the planes from falling on the same sets of the cache.
TilePlanes planes_of(int64_t rows, int64_t channels) {
  const int64_t pitch = round_up(channels, widest_register);
  return {rows * pitch + widest_register, pitch};
}

/// 0, step, 2 step, ...
class Multiples : public Scratch<int64_t> {
 public:
  Multiples(CpuBackend& backend, int64_t count, int64_t step) : Scratch(backend.pool(), count) {
    for (int64_t i = 0; i < count; ++i) (*this)[i] = i * step;
  }
};

/// The images on both sides of a convolution, in tiles of `size` results a side.
struct Tiling {
  Tiling(int64_t side, int64_t batch, const WindowAxis& y, const WindowAxis& x, int64_t inputs,
         int64_t outputs)
      : size(side),
        planes((size + 2) * (size + 2)),
        source{y.input,
               x.input,
               inputs,
               inputs,
               y.before,
               x.before,
               ceil_div(y.output, size),
               ceil_div(x.output, size)},
        target{y.output, x.output, outputs, outputs, 0, 0, source.tiles_down, source.tiles_across},
        tiles(batch * source.tiles_down * source.tiles_across) {}
  Tiling(int64_t side, const ConvGeometry& g)
      : Tiling(side, g.window.batch, g.window.axes[1], g.window.axes[2], g.in_channels, g.out_channels) {}

  /// At most `count` channels of `images`, from `first` on.
  static TiledImages slice(TiledImages images, int64_t first, int64_t count) {
    images.channels = std::min(count, images.channels - first);
    return images;
  }

  const WinogradTransforms<float>& transforms(const CpuBackend& backend) const {
    const auto& loops = backend.loops<WinogradLoops<float>>();
    return size == 2 ? loops.small : loops.large;
  }

  /// Runs `block` on each plane of its operands, which are `a`, `b` and `c` apart.
  void multiply(const CpuBackend& backend, GemmBlock<float> block, int64_t a, int64_t b, int64_t c) const {
    const auto& loops = backend.loops<GemmLoops<float>>();
    block.columns = round_up(block.columns, loops.lanes);
    // The large tile's last transform amplifies the rounding of the sums. With runs of this length its error
    // stays near a millionth of the greatest result, however many terms there are.
    constexpr int64_t large_tile_run = 32;
    if (size > 2) block.run = large_tile_run;
    for (int64_t i = 0; i < planes; ++i, block.a += a, block.b += b, block.c += c) {
      loops.multiply(block);
      if (block.b_next != nullptr) block.b_next += b;
    }
  }

  int64_t size;
  int64_t planes;
  TiledImages source;
  TiledImages target;
  int64_t tiles;
};

/// The transformed filter, in slices of output channels. A slice has a matrix for each plane, in panels.
class FilterTransform {
 public:
  /// `filter` is `[3, 3, inputs, outputs]`. If `flipped`, its taps are taken in reverse.
  FilterTransform(CpuBackend& backend, const Tiling& tiling, const Tensor& filter, bool flipped,
                  int64_t channels)
      : width(std::min(channels, round_up(tiling.target.channels, backend.loops<GemmLoops<float>>().panel))),
        slices(ceil_div(tiling.target.channels, width)),
        plane(tiling.source.channels * width + widest_register),
        slice_size(tiling.planes * plane),
        backend_(backend),
        tiling_(tiling),
        filter_(filter),
        flipped_(flipped) {}

  const int64_t width;
  const int64_t slices;
  const int64_t plane;
  const int64_t slice_size;

  /// All slices from the weight cache, or null.
  const float* cached() const {
    detail::FormKey key(filter_, static_cast<int64_t>(Form::winograd), storage::address(filter_));
    key.add(tiling_.size).add(flipped_ ? 1 : 0).add(width);
    for (int axis = 0; axis < filter_.rank(); ++axis)
      key.add(filter_.shape()[axis]).add(filter_.strides()[axis]);
    return detail::derived_form<float>(filter_, key, slices * slice_size, [&](float* to) { write_all(to); });
  }

  void write_all(float* to) const {
    const int64_t parts = ceil_div(tiling_.source.channels, part_inputs);
    backend_.threads().for_ranges(
        slices * parts, part_inputs * width * tiling_.planes, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i)
            write_part(i / parts, i % parts * part_inputs, to + i / parts * slice_size);
        });
  }

  void write_slice(int64_t slice, float* to) const {
    for (int64_t first = 0; first < tiling_.source.channels; first += part_inputs)
      write_part(slice, first, to);
  }

 private:
  static constexpr int64_t part_inputs = 8;

  /// Asks for one of `part_inputs` shares of a part, if the taps are innermost, as in a layer's weight. Its
  /// runs are then too short for the processor's own prefetching.
  void prefetch_share(int64_t first_column, int64_t columns, int64_t first_input, int64_t share) const {
    const Strides& strides = filter_.strides();
    if (first_input + part_inputs > tiling_.source.channels) return;
    const float* part =
        storage::address<const float>(filter_) + first_input * strides[2] + first_column * strides[3];
    if (strides[3] == filter_taps) return prefetch_run(part + share * strides[2], columns * filter_taps);
    for (int64_t j = share; j < columns && strides[2] == filter_taps; j += part_inputs)
      prefetch_run(part + j * strides[3], part_inputs * filter_taps);
  }

  /// The filter can have any layout, so the taps of a few inputs are first gathered into rows of a panel.
  void write_part(int64_t slice, int64_t first_input, float* to) const {
    const Strides& strides = filter_.strides();
    const int64_t panel = backend_.loops<GemmLoops<float>>().panel;
    const int64_t inputs = std::min(part_inputs, tiling_.source.channels - first_input);
    const int64_t first_column = slice * width;
    const int64_t columns = std::min(width, tiling_.target.channels - first_column);
    std::array<int64_t, part_inputs * filter_taps> offsets{};
    for (int64_t i = 0; i < inputs * filter_taps; ++i)
      offsets.data()[i] =
          (first_input + i / filter_taps) * strides[2] + i / 3 % 3 * strides[0] + i % 3 * strides[1];
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
    alignas(64) std::array<float, part_inputs * filter_taps * slice_channels> taps;
    pack_panel(backend_, storage::address<const float>(filter_) + first_column * strides[3], offsets.data(),
               inputs * filter_taps, columns, strides[3], taps.data(), width);
    for (int64_t column = 0; column < columns; column += panel) {
      for (int64_t i = 0; i < inputs; ++i) {
        if (column == 0) prefetch_share(first_column, columns, first_input + part_inputs, i);
        const float* first_tap = taps.data() + (i * filter_taps + (flipped_ ? filter_taps - 1 : 0)) * width;
        tiling_.transforms(backend_).spread_filters(
            first_tap + column, flipped_ ? -width : width, std::min(panel, columns - column),
            to + column * tiling_.source.channels + (first_input + i) * panel, plane);
      }
    }
  }

  CpuBackend& backend_;
  const Tiling& tiling_;
  const Tensor& filter_;
  bool flipped_;
};

/// Of the transformed patches and the transformed filter, the smaller is made whole and shared. Each task
/// makes a part of the larger, and uses it while it is in the cache.
class TiledConvolution {
 public:
  TiledConvolution(const Tiling& tiling, const Tensor& filter, bool flipped, const Finisher<float>& finish,
                   const KernelCall& call)
      : backend_(CpuBackend::of(call)),
        tiling_(tiling),
        finish_(finish),
        x_(storage::dense(call.inputs[0])),
        bias_(detail::dense_input(call.inputs, 2)),
        y_(call.output<float>()),
        shares_patches_(tiling.tiles <= tiling.target.channels),
        filter_(backend_, tiling, filter, flipped,
                std::max(backend_.loops<GemmLoops<float>>().panel,
                         shares_patches_ ? slice_channels / 2 : slice_channels)),
        block_tiles_(choose_block_tiles()),
        v_(planes_of(shares_patches_ ? tiling.tiles : block_tiles_, tiling.source.channels)),
        m_(planes_of(block_tiles_, filter_.width)),
        v_rows_(backend_, block_tiles_, v_.pitch),
        m_rows_(backend_, block_tiles_, m_.pitch),
        steps_(backend_, tiling.source.channels, 1) {}

  void run() const { shares_patches_ ? run_by_slices() : run_by_blocks(); }

 private:
  /// Blocks of whole micro-tiles. Patches that a task makes for itself should stay in the second-level cache.
  int64_t choose_block_tiles() const {
    constexpr int64_t unit = GemmLoops<float>::group;
    constexpr int64_t least = 4 * unit;
    const int64_t fitting =
        backend_.loops<GemmLoops<float>>().block_elements / (tiling_.planes * tiling_.source.channels);
    const int64_t most =
        shares_patches_ ? max_block_tiles + unit : std::clamp(fitting, least, max_block_tiles);
    const int64_t blocks =
        round_up(ceil_div(tiling_.tiles, most), shares_patches_ ? 1 : backend_.threads().threads());
    return round_up(ceil_div(tiling_.tiles, blocks), shares_patches_ ? unit : 2);
  }

  void spread_patches(int64_t first, int64_t count, float* to) const {
    tiling_.transforms(backend_).spread_patches(storage::address<const float>(x_), tiling_.source, first,
                                                count, to, v_);
  }

  void run_by_blocks() const {
    const float* cached = filter_.cached();
    const Scratch<float> own(backend_.pool(), cached == nullptr ? filter_.slices * filter_.slice_size : 0);
    if (cached == nullptr) filter_.write_all(own.data());
    const float* filters = cached != nullptr ? cached : own.data();
    const int64_t space = tiling_.planes * (v_.plane + m_.plane);
    const Scratch<float> workspace(backend_.pool(), backend_.threads().threads() * space);
    backend_.threads().for_tasks(ceil_div(tiling_.tiles, block_tiles_), [&](int64_t block, int thread) {
      const int64_t first = block * block_tiles_;
      float* patches = &workspace[thread * space];
      spread_patches(first, std::min(block_tiles_, tiling_.tiles - first), patches);
      for (int64_t slice = 0; slice < filter_.slices; ++slice)
        write_results(first, slice, patches, filters + slice * filter_.slice_size,
                      patches + tiling_.planes * v_.plane);
    });
  }

  void run_by_slices() const {
    ThreadPool& threads = backend_.threads();
    const Scratch<float> patches(backend_.pool(), tiling_.planes * v_.plane);
    threads.for_ranges(tiling_.tiles, tiling_.planes * v_.pitch, [&](int64_t begin, int64_t end) {
      spread_patches(begin, end - begin, &patches[begin * v_.pitch]);
    });
    const float* cached = filter_.cached();
    const int64_t space = tiling_.planes * m_.plane + (cached == nullptr ? filter_.slice_size : 0);
    const Scratch<float> workspace(backend_.pool(), threads.threads() * space);
    const int64_t blocks = ceil_div(tiling_.tiles, block_tiles_);
    const int64_t parts = std::min(blocks, ceil_div(threads.threads(), filter_.slices));
    threads.for_tasks(filter_.slices * parts, [&](int64_t task, int thread) {
      const int64_t slice = task / parts;
      float* products = &workspace[thread * space];
      float* own = products + tiling_.planes * m_.plane;
      if (cached == nullptr) filter_.write_slice(slice, own);
      for (int64_t first = task % parts * block_tiles_; first < tiling_.tiles; first += parts * block_tiles_)
        write_results(first, slice, &patches[first * v_.pitch],
                      cached != nullptr ? cached + slice * filter_.slice_size : own, products);
    });
  }

  /// One slice of channels for the block of tiles from `first` on.
  void write_results(int64_t first, int64_t slice, const float* patches, const float* filters,
                     float* products) const {
    const int64_t panel = backend_.loops<GemmLoops<float>>().panel;
    const int64_t column = slice * filter_.width;
    const int64_t count = std::min(block_tiles_, tiling_.tiles - first);
    const TiledImages target = Tiling::slice(tiling_.target, column, filter_.width);
    tiling_.multiply(backend_,
                     {.rows = count,
                      .columns = target.channels,
                      .depth = tiling_.source.channels,
                      .a = patches,
                      .a_rows = v_rows_.data(),
                      .a_depth = steps_.data(),
                      .b = filters,
                      .b_panel_stride = tiling_.source.channels * panel,
                      .b_depth_stride = panel,
                      .b_next = filters + filter_.plane,
                      .c = products,
                      .c_rows = m_rows_.data()},
                     v_.plane, filter_.plane, m_.plane);
    tiling_.transforms(backend_).gather_results(products, m_, detail::address_or_null<float>(bias_, column),
                                                target, first, count, y_ + column);
    finish_tiles(target, first, first + count, y_ + column);
  }

  /// Applies the epilogue to the rows of pixels that the tiles from `first` up to `end` have written.
  void finish_tiles(const TiledImages& images, int64_t first, int64_t end, float* y) const {
    for (int64_t next = 0; first < end; first = next) {
      const int64_t line = first / images.tiles_across;
      next = std::min(end, (line + 1) * images.tiles_across);
      const int64_t left = tiling_.size * (first % images.tiles_across);
      const int64_t pixels = std::min(tiling_.size * (next - first), images.width - left);
      const int64_t top = tiling_.size * (line % images.tiles_down);
      for (int64_t row = top; row < std::min(top + tiling_.size, images.height); ++row) {
        float* run = y + ((line / images.tiles_down * images.height + row) * images.width + left) *
                             images.pixel_stride;
        finish_(run, run, pixels, images.channels, images.pixel_stride);
      }
    }
  }

  CpuBackend& backend_;
  const Tiling& tiling_;
  const Finisher<float>& finish_;
  Tensor x_;
  Tensor bias_;
  float* y_;
  bool shares_patches_;
  FilterTransform filter_;
  int64_t block_tiles_;
  /// The transformed patches, and their products with the filter.
  TilePlanes v_;
  TilePlanes m_;
  Multiples v_rows_;
  Multiples m_rows_;
  Multiples steps_;
};

}  // namespace

int winograd_tile(const ConvGeometry& geometry, DType dtype, Precision precision) {
  const auto plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output > 2 && axis.input > 2;
  };
  constexpr int64_t min_channels = 16;
  if (precision == Precision::exact || dtype != DType::float32 || geometry.window.rank != 2 ||
      geometry.groups != 1 || !plain(geometry.window.axes[1]) || !plain(geometry.window.axes[2]) ||
      std::min(geometry.in_channels, geometry.out_channels) < min_channels)
    return 0;

  // In multiplications: of fetching or making an element of the filter, and one of a tile.
  constexpr double filter_cost = 12;
  constexpr double image_cost = 10;
  const auto weights = static_cast<double>(geometry.in_channels * geometry.out_channels);
  const auto channels = static_cast<double>(geometry.in_channels + geometry.out_channels);
  const auto pixels = static_cast<double>(geometry.window.output_shape(1).product());
  double least = filter_taps * weights * (pixels + filter_cost);
  int best = 0;
  for (const int size : {2, 4}) {
    const Tiling tiling(size, geometry);
    const auto tiles = static_cast<double>(tiling.tiles);
    const double cost = static_cast<double>(tiling.planes) *
                        (weights * (tiles + filter_cost) + image_cost * channels * tiles);
    if (cost >= least) continue;
    least = cost;
    best = size;
  }
  return best;
}

void winograd_conv(int tile, const ConvGeometry& geometry, const Finisher<float>& finish,
                   const KernelCall& call) {
  TiledConvolution(Tiling(tile, geometry), call.inputs[1], false, finish, call).run();
}

void winograd_grad_input(int tile, const ConvGeometry& geometry, const KernelCall& call) {
  const auto backward = [](const WindowAxis& axis) {
    return WindowAxis{axis.output, axis.input, 3, 1, 1, 2 - axis.before};
  };
  Layout layout = call.inputs[1].layout();
  std::swap(layout.shape[2], layout.shape[3]);
  std::swap(layout.strides[2], layout.strides[3]);
  TiledConvolution(Tiling(tile, geometry.window.batch, backward(geometry.window.axes[1]),
                          backward(geometry.window.axes[2]), geometry.out_channels, geometry.in_channels),
                   storage::view(call.inputs[1], layout), true, Finisher<float>(call, kernels::Epilogue()),
                   call)
      .run();
}

void winograd_grad_filter(int tile, const ConvGeometry& geometry, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const Tiling tiling(tile, geometry);
  const auto& transforms = tiling.transforms(backend);
  const int64_t inputs = geometry.in_channels;
  const int64_t outputs = geometry.out_channels;

  // A task sums one part of the tiles into one patch of the filter. The parts fix the order of the sums, so
  // they do not depend on the threads.
  constexpr int64_t wanted_tasks = 8;
  constexpr int64_t least_part_blocks = 2;
  const int64_t height = ceil_div(inputs, ceil_div(inputs, 2 * slice_channels));
  const int64_t width = round_up(ceil_div(outputs, ceil_div(outputs, 2 * slice_channels)), widest_register);
  const int64_t slices = ceil_div(outputs, width);
  const int64_t patches = ceil_div(inputs, height) * slices;
  const int64_t parts = std::clamp<int64_t>(tiling.tiles / (least_part_blocks * max_block_tiles), 1,
                                            ceil_div(wanted_tasks, patches));
  const int64_t part_tiles = ceil_div(tiling.tiles, parts);
  const int64_t block_tiles = ceil_div(part_tiles, std::max<int64_t>(part_tiles / max_block_tiles, 1));
  // The extra register keeps the rows of a panel from falling on the same sets of the cache.
  const TilePlanes u = planes_of(height, width + widest_register);
  const TilePlanes v = planes_of(block_tiles, height + widest_register);
  const TilePlanes m = planes_of(block_tiles, width + widest_register);
  const int64_t patch_size = tiling.planes * u.plane;
  const int64_t space = tiling.planes * (v.plane + m.plane);
  // A patch of one part is finished by its task, so it needs room only as long as that runs.
  const Scratch<float> sums(backend.pool(),
                            (parts == 1 ? backend.threads().threads() : patches * parts) * patch_size);
  const Scratch<float> workspace(backend.pool(), backend.threads().threads() * space);
  const Multiples channels(backend, height, 1);
  const Multiples v_rows(backend, block_tiles, v.pitch);
  const Multiples u_rows(backend, height, u.pitch);
  const auto gather_row = [&](const float* patch, int64_t row, int64_t column) {
    transforms.gather_filters(patch + row % height * u.pitch, u.plane, parts, patch_size,
                              std::min(width, outputs - column),
                              call.output<float>() + row * outputs + column, inputs * outputs);
  };
  backend.threads().for_tasks(patches * parts, [&](int64_t task, int thread) {
    const int64_t row = task / parts / slices * height;
    const int64_t column = task / parts % slices * width;
    const TiledImages source = Tiling::slice(tiling.source, row, height);
    const TiledImages target = Tiling::slice(tiling.target, column, width);
    const int64_t begin = task % parts * tiling.tiles / parts;
    const int64_t end = (task % parts + 1) * tiling.tiles / parts;
    float* x = &workspace[thread * space];
    float* dy = x + tiling.planes * v.plane;
    float* patch = &sums[(parts == 1 ? thread : task) * patch_size];
    for (int64_t first = begin; first < end; first += block_tiles) {
      const int64_t count = std::min(block_tiles, end - first);
      transforms.spread_patches(call.input<float>(0) + row, source, first, count, x, v);
      transforms.spread_results(call.input<float>(1) + column, target, first, count, dy, m);
      tiling.multiply(backend,
                      {.rows = source.channels,
                       .columns = target.channels,
                       .depth = count,
                       .a = x,
                       .a_rows = channels.data(),
                       .a_depth = v_rows.data(),
                       .b = dy,
                       .b_panel_stride = backend.loops<GemmLoops<float>>().panel,
                       .b_depth_stride = m.pitch,
                       .c = patch,
                       .c_rows = u_rows.data(),
                       .accumulate = first > begin},
                      v.plane, m.plane, u.plane);
    }
    if (parts > 1) return;
    for (int64_t i = 0; i < source.channels; ++i) gather_row(patch, row + i, column);
  });
  if (parts == 1) return;

  backend.threads().for_ranges(
      inputs * slices, parts * tiling.planes * width, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t row = i / slices;
          gather_row(&sums[(row / height * slices + i % slices) * parts * patch_size], row,
                     i % slices * width);
        }
      });
}

}  // namespace reel::cpu_backend
