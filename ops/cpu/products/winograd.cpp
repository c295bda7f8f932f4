#include "winograd.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <reel/detail/optional_input.hpp>

#include "rows.hpp"
#include "simd/gemm.hpp"
#include "simd/winograd.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using kernels::ConvGeometry;
using kernels::WindowAxis;
using std::int64_t;

// A task takes blocks of tiles and a slice of the output channels, so that its 16 transformed operands and
// products stay in the second-level cache.
constexpr int64_t block_tiles = 48;
constexpr int64_t slice_channels = 64;
constexpr int64_t widest_register = 16;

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

/// The images on both sides of a convolution, in tiles.
struct Tiling {
  Tiling(int64_t batch, const WindowAxis& y, const WindowAxis& x, int64_t inputs, int64_t outputs)
      : source{y.input,
               x.input,
               inputs,
               inputs,
               y.before,
               x.before,
               ceil_div(y.output, 2),
               ceil_div(x.output, 2)},
        target{y.output, x.output, outputs, outputs, 0, 0, source.tiles_down, source.tiles_across},
        tiles(batch * source.tiles_down * source.tiles_across) {}
  explicit Tiling(const ConvGeometry& g)
      : Tiling(g.window.batch, g.window.axes[1], g.window.axes[2], g.in_channels, g.out_channels) {}

  /// At most `count` channels of `images`, from `first` on.
  static TiledImages slice(TiledImages images, int64_t first, int64_t count) {
    images.channels = std::min(count, images.channels - first);
    return images;
  }

  TiledImages source;
  TiledImages target;
  int64_t tiles;
};

/// Runs `block` on each of the 16 planes of its operands.
void multiply_planes(const CpuBackend& backend, GemmBlock<float> block, TilePlanes a, TilePlanes b,
                     TilePlanes c) {
  const auto& loops = backend.loops<GemmLoops<float>>();
  block.b_panel_stride = loops.panel;
  block.b_depth_stride = b.pitch;
  for (int i = 0; i < 16; ++i, block.a += a.plane, block.b += b.plane, block.c += c.plane)
    loops.multiply(block);
}

/// Applies the epilogue to the rows of pixels that tiles from `first` up to `end` have written.
void activate_tiles(const Activator<float>& activate, const TiledImages& images, int64_t first, int64_t end,
                    float* y) {
  if (!activate.active()) return;
  for (int64_t next = 0; first < end; first = next) {
    const int64_t line = first / images.tiles_across;
    next = std::min(end, (line + 1) * images.tiles_across);
    const int64_t left = 2 * (first % images.tiles_across);
    const int64_t pixels = std::min(2 * (next - first), images.width - left);
    const int64_t top = 2 * (line % images.tiles_down);
    for (int64_t row = top; row < std::min(top + 2, images.height); ++row) {
      float* run =
          y + ((line / images.tiles_down * images.height + row) * images.width + left) * images.pixel_stride;
      const int64_t joined = images.channels == images.pixel_stride ? pixels : 1;
      for (int64_t x = 0; x < pixels; x += joined)
        activate(run + x * images.pixel_stride, joined * images.channels);
    }
  }
}

/// `filter` is `[3, 3, inputs, outputs]`. If `flipped`, its taps are taken in reverse.
void convolve(const Tiling& tiling, const Tensor& filter, bool flipped, const kernels::Epilogue& epilogue,
              const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const auto& loops = backend.loops<WinogradLoops<float>>();
  const Tensor x = storage::dense(call.inputs[0]);
  const Tensor taps = storage::dense(filter);
  const Tensor bias = detail::dense_input(call.inputs, 2);
  const int64_t inputs = tiling.source.channels;
  const int64_t outputs = tiling.target.channels;
  const int64_t slices = ceil_div(outputs, slice_channels);

  const TilePlanes u = planes_of(inputs, std::min(outputs, slice_channels));
  const Scratch<float> filters(backend.pool(), slices * 16 * u.plane);
  const int64_t tap_stride = inputs * outputs;
  backend.threads().for_ranges(slices * inputs, 16 * u.pitch, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i / inputs * slice_channels;
      loops.spread_filters(storage::address<const float>(taps) + (flipped ? 8 * tap_stride : 0) +
                               i % inputs * outputs + column,
                           flipped ? -tap_stride : tap_stride, std::min(slice_channels, outputs - column),
                           &filters[i / inputs * 16 * u.plane + i % inputs * u.pitch], u.plane);
    }
  });

  const int64_t blocks = ceil_div(tiling.tiles, block_tiles);
  const int64_t block_size = ceil_div(tiling.tiles, blocks);
  const TilePlanes v = planes_of(block_size, inputs);
  const TilePlanes m = planes_of(block_size, u.pitch);
  const int64_t space = 16 * (v.plane + m.plane);
  const Scratch<float> workspace(backend.pool(), backend.threads().threads() * space);
  const Multiples v_rows(backend, block_size, v.pitch);
  const Multiples m_rows(backend, block_size, m.pitch);
  const Multiples steps(backend, inputs, 1);
  const Activator<float> activate(backend, epilogue);
  backend.threads().for_tasks(slices * blocks, [&](int64_t task, int thread) {
    const int64_t column = task / blocks * slice_channels;
    const int64_t first = task % blocks * block_size;
    const int64_t count = std::min(block_size, tiling.tiles - first);
    const TiledImages target = Tiling::slice(tiling.target, column, slice_channels);
    float* patches = &workspace[thread * space];
    float* products = patches + 16 * v.plane;
    float* y = call.output<float>() + column;
    loops.spread_patches(storage::address<const float>(x), tiling.source, first, count, patches, v);
    multiply_planes(backend,
                    {.rows = count,
                     .columns = round_up(target.channels, backend.loops<GemmLoops<float>>().lanes),
                     .depth = inputs,
                     .a = patches,
                     .a_rows = v_rows.data(),
                     .a_depth = steps.data(),
                     .b = &filters[task / blocks * 16 * u.plane],
                     .c = products,
                     .c_rows = m_rows.data()},
                    v, u, m);
    loops.gather_results(products, m, detail::address_or_null<float>(bias, column), target, first, count, y);
    activate_tiles(activate, target, first, first + count, y);
  });
}

}  // namespace

bool suits_winograd(const ConvGeometry& geometry, DType dtype) {
  const auto plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output > 2 && axis.input > 2;
  };
  // With fewer channels or tiles, transforming the images or the filter costs more than it saves.
  constexpr int64_t min_channels = 16;
  constexpr int64_t min_tiles = 32;
  return dtype == DType::float32 && geometry.window.rank == 2 && geometry.groups == 1 &&
         plain(geometry.window.axes[1]) && plain(geometry.window.axes[2]) &&
         std::min(geometry.in_channels, geometry.out_channels) >= min_channels &&
         Tiling(geometry).tiles >= min_tiles;
}

void winograd_conv(const ConvGeometry& geometry, const kernels::Epilogue& epilogue, const KernelCall& call) {
  convolve(Tiling(geometry), call.inputs[1], false, epilogue, call);
}

void winograd_grad_input(const ConvGeometry& geometry, const KernelCall& call) {
  const auto backward = [](const WindowAxis& axis) {
    return WindowAxis{axis.output, axis.input, 3, 1, 1, 2 - axis.before};
  };
  Layout layout = call.inputs[1].layout();
  std::swap(layout.shape[2], layout.shape[3]);
  std::swap(layout.strides[2], layout.strides[3]);
  convolve(Tiling(geometry.window.batch, backward(geometry.window.axes[1]), backward(geometry.window.axes[2]),
                  geometry.out_channels, geometry.in_channels),
           storage::view(call.inputs[1], layout), true, {}, call);
}

void winograd_grad_filter(const ConvGeometry& geometry, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const auto& loops = backend.loops<WinogradLoops<float>>();
  const Tiling tiling(geometry);
  const int64_t inputs = geometry.in_channels;
  const int64_t outputs = geometry.out_channels;

  // A task sums one part of the tiles into one patch of the filter. The parts fix the order of the sums, so
  // they do not depend on the threads.
  const int64_t height = ceil_div(inputs, ceil_div(inputs, 2 * slice_channels));
  const int64_t slices = ceil_div(outputs, slice_channels);
  const int64_t patches = ceil_div(inputs, height) * slices;
  const int64_t blocks = ceil_div(tiling.tiles, block_tiles);
  const int64_t parts = std::clamp<int64_t>(blocks / 4, 1, ceil_div(8, patches));
  const TilePlanes u = planes_of(height, std::min(outputs, slice_channels));
  const TilePlanes v = planes_of(block_tiles, height);
  const TilePlanes m = planes_of(block_tiles, u.pitch);
  const int64_t space = 16 * (v.plane + m.plane);
  const Scratch<float> sums(backend.pool(), patches * parts * 16 * u.plane);
  const Scratch<float> workspace(backend.pool(), backend.threads().threads() * space);
  const Multiples channels(backend, height, 1);
  const Multiples v_rows(backend, block_tiles, v.pitch);
  const Multiples u_rows(backend, height, u.pitch);
  backend.threads().for_tasks(patches * parts, [&](int64_t task, int thread) {
    const int64_t row = task / parts / slices * height;
    const int64_t column = task / parts % slices * slice_channels;
    const TiledImages source = Tiling::slice(tiling.source, row, height);
    const TiledImages target = Tiling::slice(tiling.target, column, slice_channels);
    const int64_t begin = task % parts * tiling.tiles / parts;
    const int64_t end = (task % parts + 1) * tiling.tiles / parts;
    float* x = &workspace[thread * space];
    float* dy = x + 16 * v.plane;
    for (int64_t first = begin; first < end; first += block_tiles) {
      const int64_t count = std::min(block_tiles, end - first);
      loops.spread_patches(call.input<float>(0) + row, source, first, count, x, v);
      loops.spread_results(call.input<float>(1) + column, target, first, count, dy, m);
      multiply_planes(backend,
                      {.rows = source.channels,
                       .columns = round_up(target.channels, backend.loops<GemmLoops<float>>().lanes),
                       .depth = count,
                       .a = x,
                       .a_rows = channels.data(),
                       .a_depth = v_rows.data(),
                       .b = dy,
                       .c = &sums[task * 16 * u.plane],
                       .c_rows = u_rows.data(),
                       .accumulate = first > begin},
                      v, m, u);
    }
  });

  backend.threads().for_ranges(inputs * slices, parts * 16 * u.pitch, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / slices;
      const int64_t column = i % slices * slice_channels;
      const int64_t patch = row / height * slices + i % slices;
      loops.gather_filters(&sums[patch * parts * 16 * u.plane + row % height * u.pitch], u.plane, parts,
                           16 * u.plane, std::min(slice_channels, outputs - column),
                           call.output<float>() + row * outputs + column, inputs * outputs);
    }
  });
}

}  // namespace reel::cpu_backend
