// The names of types that calls need not spell out, and of members that no call sets.

#include <type_traits>

#include <reel/backend.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

template <class... T>
constexpr bool are_aggregates = (std::is_aggregate_v<T> && ...);

static_assert(are_aggregates<reel::io::OnnxExportOptions, reel::io::OnnxInput, reel::io::OnnxOptions,
                             reel::io::OnnxSaveOptions>);
static_assert(are_aggregates<reel::nn::CtcLossOptions, reel::nn::LbfgsOptions, reel::nn::OneCycleOptions,
                             reel::nn::ReduceOnPlateauOptions>);
static_assert(
    are_aggregates<reel::CdistOptions, reel::DiffOptions, reel::FftnOptions, reel::GridSampleOptions,
                   reel::ImageResizeOptions, reel::IstftOptions, reel::MatrixRankOptions,
                   reel::NanToNumOptions, reel::NormalizeOptions, reel::ResampleOptions, reel::RotaryOptions,
                   reel::SvdOptions, reel::UnfoldOptions>);
static_assert(are_aggregates<reel::Eigh, reel::Slogdet, reel::SolverResult, reel::Svd>);

}  // namespace

COMPAT_CALLS(type_names) {
  EXPECT(reel::current_precision() == reel::Precision::standard);
  const reel::BackendInfo info{.name = "mine", .matrix_unit_dtypes = reel::dtypes::halves};
  EXPECT(info.matrix_unit_dtypes.contains(reel::DType::float16));
}
