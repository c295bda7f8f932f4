#include "depthwise.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include <reel/detail/optional_input.hpp>

#include "fold.hpp"
#include "packed_matrix.hpp"
#include "pairing.hpp"
#include "simd/depthwise.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::ConvGeometry;
using kernels::WindowAxis;
using std::int64_t;

/// Calls `f` with the spans of one axis, in positions, and none longer than `longest`.
template <class F>
void for_each_span(const WindowAxis& axis, Solved solved, int64_t longest, const F& f) {
  for_each_pairing(axis, solved, Borders::skipped, [&](const Pairing& pairing) {
    const auto& [targets, taps, source, phases] = pairing;
    for (int64_t phase = 0; phase < phases; ++phase) {
      for (int64_t i = 0; i < targets.count; i += longest) {
        f(Span{.pixels = std::min(longest, targets.count - i),
               .taps = taps.count,
               .target = targets.first + i * targets.step + phase,
               .target_step = targets.step,
               .source = source + i * targets.source_step,
               .source_step = targets.source_step,
               .source_tap_step = taps.source_step,
               .weight = taps.first + phase,
               .weight_step = taps.step});
      }
    }
  });
}

/// The spans of one axis.
class Spans {
 public:
  Spans(detail::Pool& pool, const WindowAxis& axis, Solved solved, int64_t longest)
      : size_(count(axis, solved, longest)), spans_(pool, size_) {
    Span* next = spans_.data();
    for_each_span(axis, solved, longest, [&](const Span& span) { *next++ = span; });
  }

  /// Turns positions into elements, given the distance between neighbours in each array.
  void scale(int64_t source, int64_t target, int64_t weight) const {
    for (Span& span : std::span(spans_.data(), static_cast<std::size_t>(size_))) {
      for (int64_t* offset : {&span.source, &span.source_step, &span.source_tap_step}) *offset *= source;
      for (int64_t* offset : {&span.target, &span.target_step}) *offset *= target;
      for (int64_t* offset : {&span.weight, &span.weight_step}) *offset *= weight;
    }
  }

  const Span* data() const { return spans_.data(); }
  int64_t size() const { return size_; }

 private:
  static int64_t count(const WindowAxis& axis, Solved solved, int64_t longest) {
    int64_t spans = 0;
    for_each_span(axis, solved, longest, [&](const Span& /*span*/) { ++spans; });
    return spans;
  }

  int64_t size_;
  detail::Scratch<Span> spans_;
};

/// Short enough to share a single long row among threads, and to fit a StreamingStore's buffer.
int64_t longest_stretch(int64_t channels) {
  return std::clamp<int64_t>(StreamingStore::buffer_bytes / 4 / channels / 8, 1, 32) * 8;
}

/// The target images of a convolution, cut into stretches. The target is y or dx. Both
/// have the output channels.
class Stretches {
 public:
  Stretches(detail::Pool& pool, const ConvGeometry& geometry, Solved solved)
      : batch_(geometry.window.batch),
        channels_(geometry.out_channels),
        spans_{{{pool, geometry.window.axes[0], solved, 1},
                {pool, geometry.window.axes[1], solved, 1},
                {pool, geometry.window.axes[2], solved, longest_stretch(channels_)}}} {
    for (std::size_t i = 3; i-- > 0;) {
      const WindowAxis& axis = geometry.window.axes[i];
      spans_[i].scale(source_size_, target_size_, filter_size_);
      source_size_ *= source_size(axis, solved);
      target_size_ *= solved == Solved::dx ? axis.input : axis.output;
      filter_size_ *= axis.size;
    }
  }

  int64_t count() const { return batch_ * along(0) * along(1) * along(2); }
  /// The mean number of pixels in one, rounded up. There must be one.
  int64_t pixels() const { return ceil_div(batch_ * target_size_ / channels_, count()); }
  int64_t filter_size() const { return filter_size_; }

  /// Calls `f(stretch, source, target)` for those from `begin` up to `end`, with the offsets of the source's
  /// image and of the first pixel in the target.
  template <class F>
  void visit(int64_t begin, int64_t end, const F& f) const {
    for (int64_t i = begin; i < end;) {
      const int64_t row = i / along(2);
      const int64_t plane = row / along(1);
      const int64_t image = plane / along(0);
      Stretch stretch{spans_[0].data() + plane % along(0), spans_[1].data() + row % along(1),
                      spans_[2].data() + i % along(2), channels_};
      for (; i < std::min(end, (row + 1) * along(2)); ++i, ++stretch.width)
        f(stretch, image * source_size_,
          image * target_size_ + stretch.depth->target + stretch.height->target + stretch.width->target);
    }
  }

 private:
  int64_t along(std::size_t axis) const { return spans_[axis].size(); }

  int64_t batch_;
  int64_t channels_;
  int64_t source_size_ = channels_;
  int64_t target_size_ = channels_;
  int64_t filter_size_ = channels_;
  std::array<Spans, 3> spans_;
};

int64_t multiplier(const ConvGeometry& geometry) { return geometry.out_channels / geometry.in_channels; }

/// `x`, dense and with each channel repeated for each of its filters.
Tensor spread_channels(const Tensor& x, const ConvGeometry& geometry) {
  return storage::dense(
      storage::view(x, {x.shape().concat(multiplier(geometry)), x.strides().concat(0), x.layout().offset}));
}

/// An epilogue needs stretches whose pixels are neighbours, as those of y are.
template <class T>
void apply(const KernelCall& call, const Stretches& stretches, const Tensor& source, const Tensor& target,
           const Finisher<T>* finish) {
  CpuBackend& backend = CpuBackend::of(call);
  const DenseWeights filter(call.inputs[1]);
  const Tensor bias = detail::dense_input(call.inputs, 2);
  const auto loop = backend.loops<DepthwiseLoops<T>>().apply;
  const T* from = storage::address<const T>(source);
  const T* weights = filter.data<T>();
  const T* offsets = detail::address_or_null<T>(bias);
  const T* bounds = finish != nullptr ? finish->bounds() : nullptr;
  T* to = storage::address<T>(target);
  backend.threads().for_ranges(
      stretches.count(), stretches.pixels() * stretches.filter_size() / 4, [&](int64_t begin, int64_t end) {
        StreamingStore store(backend, target.size() * int64_t{sizeof(T)});
        stretches.visit(begin, end, [&](const Stretch& stretch, int64_t in, int64_t out) {
          if (stretch.width->target_step != stretch.channels)
            return loop(stretch, from + in, weights, offsets, bounds, to + out);
          const int64_t length = stretch.width->pixels * stretch.channels;
          store.write(to + out, 0, 1, length, [&](int64_t /*first*/, int64_t /*rows*/, T* pixels) {
            loop(stretch, from + in, weights, offsets, bounds, pixels);
            if (finish != nullptr && bounds == nullptr)
              (*finish)(pixels, to + out, stretch.width->pixels, stretch.channels, stretch.channels);
          });
        });
      });
}

}  // namespace

bool is_depthwise(const ConvGeometry& geometry) {
  constexpr int64_t enough_columns = 16;
  return geometry.groups > 1 && geometry.groups == geometry.in_channels && geometry.out_channels > 0 &&
         multiplier(geometry) < enough_columns;
}

template <class T>
void depthwise_conv(const ConvGeometry& geometry, const Finisher<T>& finish, const KernelCall& call) {
  apply(call, Stretches(call.backend.pool(), geometry, Solved::y), spread_channels(call.inputs[0], geometry),
        call.outputs[0], &finish);
}

template void depthwise_conv(const ConvGeometry&, const Finisher<float>&, const KernelCall&);
template void depthwise_conv(const ConvGeometry&, const Finisher<double>&, const KernelCall&);

void depthwise_grad_input(const ConvGeometry& geometry, const KernelCall& call) {
  const Tensor& dx = call.outputs[0];
  const int64_t copies = multiplier(geometry);
  const Tensor shares = copies == 1 ? dx
                                    : storage::allocate(call.backend, {{dx.size(), copies}, dx.dtype()},
                                                        kernels::ConvGradInput::name);
  visit_float(dx.dtype(), [&]<class T>(T) {
    apply<T>(call, Stretches(call.backend.pool(), geometry, Solved::dx), storage::dense(call.inputs[0]),
             shares, nullptr);
  });
  if (copies > 1) fold(CpuBackend::of(call), Fold::sum, FoldPlan().keep(dx.size()).fold(copies), shares, dx);
}

void depthwise_grad_filter(const ConvGeometry& geometry, const KernelCall& call) {
  // Each block of stretches sums into a filter of its own, so that threads change no bit.
  constexpr int64_t block_pixels = 1024;
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& dfilter = call.outputs[0];
  const Tensor x = spread_channels(call.inputs[0], geometry);
  const Stretches stretches(backend.pool(), geometry, Solved::y);
  const int64_t block_size = stretches.count() > 0 ? ceil_div(block_pixels, stretches.pixels()) : 1;
  const int64_t blocks = std::max<int64_t>(ceil_div(stretches.count(), block_size), 1);
  const Tensor sums = blocks == 1 ? dfilter
                                  : storage::allocate(backend, {{blocks, dfilter.size()}, dfilter.dtype()},
                                                      kernels::ConvGradFilter::name);
  visit_float(dfilter.dtype(), [&]<class T>(T) {
    const auto loop = backend.loops<DepthwiseLoops<T>>().correlate;
    const T* source = storage::address<const T>(x);
    const T* dy = call.input<T>(1);
    backend.threads().for_ranges(blocks, block_pixels * dfilter.size() / 4, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        T* sum = storage::address<T>(sums) + block * dfilter.size();
        std::fill_n(sum, dfilter.size(), T{0});
        stretches.visit(block * block_size, std::min(stretches.count(), (block + 1) * block_size),
                        [&](const Stretch& stretch, int64_t in, int64_t out) {
                          loop(stretch, source + in, dy + out, sum);
                        });
      }
    });
  });
  if (blocks > 1) fold(backend, Fold::sum, FoldPlan().fold(blocks).keep(dfilter.size()), sums, dfilter);
}

}  // namespace reel::cpu_backend
