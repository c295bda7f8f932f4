#include "fold.hpp"

#include <algorithm>
#include <limits>

#include "walk.hpp"

namespace reel::cpu_backend {
namespace {

/// The most that one step of the tree takes in: consecutive elements, or rows.
constexpr std::int64_t most_in_run = 4096;
constexpr std::int64_t most_folded_rows = 256;
/// Rows of up to `narrow` elements are taken `bundle` at a time.
constexpr std::int64_t narrow = 40;
constexpr std::int64_t bundle = 16;

template <class T>
T identity_of(Fold how) {
  using Limits = std::numeric_limits<T>;
  if (how == Fold::sum || how == Fold::product) return how == Fold::sum ? T{0} : T{1};
  if (how == Fold::max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  return Limits::has_infinity ? Limits::infinity() : Limits::max();
}

template <class T>
class Folder {
 public:
  Folder(CpuBackend& backend, Fold how)
      : backend_(backend), loops_(backend.loops<ReduceLoops<T>>()), how_(how) {}

  /// `X` is `T`, or for a count a byte that is 0 or 1.
  template <class X>
  void run(const FoldPlan& plan, const X* x, T* y) const {
    if (plan.rank() > 0 && plan[plan.rank() - 1].folded) return fold_innermost(plan, x, y);
    fold_outer(plan, x, y);
  }

 private:
  const auto& loops_for(const T* /*x*/) const { return loops_; }
  const CountLoops<T>& loops_for(const std::uint8_t* /*x*/) const { return backend_.loops<CountLoops<T>>(); }

  /// Calls `step` to write `size` partial results, and folds those by `rest`, unless they are the results
  /// already.
  template <class Step>
  void in_steps(const FoldPlan& rest, std::int64_t size, T* y, const Step& step) const {
    if (rest.rank() == 0 || (rest.rank() == 1 && !rest[0].folded)) return step(y);
    const detail::Scratch<T> partial(backend_.pool(), size);
    step(partial.data());
    run(rest, partial.data(), y);
  }

  template <class X>
  void fold_innermost(const FoldPlan& plan, const X* x, T* y) const {
    const std::int64_t length = plan[plan.rank() - 1].size;
    const std::int64_t pieces = ceil_div(length, most_in_run);
    FoldPlan rest;
    std::int64_t runs = 1;
    for (int a = 0; a + 1 < plan.rank(); ++a) {
      rest.add(plan[a]);
      runs *= plan[a].size;
    }
    in_steps(rest.fold(pieces), runs * pieces, y, [&](T* out) {
      backend_.threads().for_ranges(
          runs * pieces, length / pieces, [&](std::int64_t begin, std::int64_t end) {
            if (pieces == 1)
              return loops_for(x).fold_runs(how_, x + begin * length, end - begin, length, out + begin);
            for (std::int64_t i = begin; i < end; ++i) {
              const std::int64_t start = i % pieces * most_in_run;
              loops_for(x).fold_runs(how_, x + i / pieces * length + start, 1,
                                     std::min(most_in_run, length - start), out + i);
            }
          });
    });
  }

  template <class X>
  void fold_outer(const FoldPlan& plan, const X* x, T* y) const {
    Walk<1> kept;
    Walk<1> folded;
    std::int64_t stride = 1;
    for (int a = 0; a < plan.rank(); ++a) stride *= plan[a].size;
    for (int a = 0; a < plan.rank(); ++a) {
      stride /= plan[a].size;
      (plan[a].folded ? folded : kept).add(plan[a].size, {stride});
    }
    const std::int64_t outputs = kept.count();
    if (folded.rank() == 1 && kept.inner().size <= narrow && folded.count() >= 2 * bundle)
      return fold_narrow(kept.count() / kept.inner().size, folded.count(), kept.inner().size, x, y);
    const std::int64_t pieces = ceil_div(folded.count(), most_folded_rows);
    in_steps(FoldPlan().fold(pieces).keep(outputs), pieces * outputs, y, [&](T* out) {
      backend_.threads().for_ranges(
          pieces * outputs, folded.count() / pieces, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t piece = begin / outputs; piece * outputs < end; ++piece) {
              const std::int64_t base = piece * outputs;
              fold_piece(kept, folded, piece, x, std::max(begin, base) - base, std::min(end - base, outputs),
                         out + base);
            }
          });
    });
  }

  /// `[count, rows, length]` along its rows, which are too short for the registers: a bundle of them is taken
  /// for one row, and then the bundle is folded.
  template <class X>
  void fold_narrow(std::int64_t count, std::int64_t rows, std::int64_t length, const X* x, T* y) const {
    const std::int64_t pieces = ceil_div(rows, bundle * most_folded_rows);
    in_steps(FoldPlan().keep(count).fold(pieces).keep(length), count * pieces * length, y, [&](T* out) {
      backend_.threads().for_ranges(
          count * pieces, rows / pieces * length, [&](std::int64_t begin, std::int64_t end) {
            // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
            std::array<std::int64_t, most_folded_rows> bundles;
            std::array<std::int64_t, 2 * bundle> singles;
            std::array<T, 2 * bundle * narrow> partial;
            // NOLINTEND(cppcoreguidelines-pro-type-member-init)
            for (std::int64_t r = 0; r < std::min(most_folded_rows, rows / bundle); ++r)
              bundles.data()[r] = r * bundle * length;
            for (std::int64_t r = 0; r < 2 * bundle; ++r) singles.data()[r] = r * length;
            for (std::int64_t i = begin; i < end; ++i) {
              const std::int64_t first = i % pieces * rows / pieces;
              const std::int64_t own = (i % pieces + 1) * rows / pieces - first;
              const X* from = x + (i / pieces * rows + first) * length;
              loops_for(x).fold_rows(how_, from, bundles.data(), own / bundle, bundle * length,
                                     partial.data());
              std::copy(from + (own - own % bundle) * length, from + own * length,
                        partial.data() + bundle * length);
              loops_.fold_rows(how_, partial.data(), singles.data(), bundle + own % bundle, length,
                               out + i * length);
            }
          });
    });
  }

  /// Folds one piece of the rows into the outputs from `begin` to `end`.
  template <class X>
  void fold_piece(const Walk<1>& kept, const Walk<1>& folded, std::int64_t piece, const X* x,
                  std::int64_t begin, std::int64_t end, T* out) const {
    std::array<std::int64_t, most_folded_rows> offsets;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const std::int64_t pieces = ceil_div(folded.count(), most_folded_rows);
    const std::int64_t first = piece * folded.count() / pieces;
    const std::int64_t rows = (piece + 1) * folded.count() / pieces - first;
    folded.list(0, first, rows, offsets.data());
    kept.for_tiles(begin, end, 2048, [&](const Walk<1>::Tile& tile) {
      for (std::int64_t r = 0; r < tile.rows; ++r) {
        loops_for(x).fold_rows(how_, x + tile.offsets[0] + r * kept.row().strides[0], offsets.data(), rows,
                               tile.length, out + tile.position + r * tile.length);
      }
    });
  }

  CpuBackend& backend_;
  const ReduceLoops<T>& loops_;
  Fold how_;
};

}  // namespace

FoldPlan& FoldPlan::add(const Axis& axis) noexcept {
  if (axis.size == 1) return *this;
  if (rank_ > 0 && (*this)[rank_ - 1].folded == axis.folded) {
    axes_[static_cast<std::size_t>(rank_ - 1)].size *= axis.size;
  } else {
    axes_[static_cast<std::size_t>(rank_++)] = axis;
  }
  return *this;
}

void fold(CpuBackend& backend, Fold how, const FoldPlan& plan, const Tensor& x, const Tensor& y) {
  visit_number(y.dtype(), [&]<class T>(T) {
    if (x.size() == 0) {
      std::fill_n(storage::address<T>(y), y.size(), identity_of<T>(how));
    } else if (x.dtype() == DType::boolean) {
      Folder<std::int32_t>(backend, how)
          .run(plan, storage::address<const std::uint8_t>(x), storage::address<std::int32_t>(y));
    } else {
      Folder<T>(backend, how).run(plan, storage::address<const T>(x), storage::address<T>(y));
    }
  });
}

}  // namespace reel::cpu_backend
