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

static_assert(std::is_same_v<decltype(reel::KernelOptions::takes), bool (*)(reel::Inputs)>);
static_assert(std::is_same_v<decltype(reel::io::LoadOptions::complex128), bool>);

}  // namespace

// ONNX's own library can be used beside Reel's.
namespace onnx {
struct ModelProto {};
}  // namespace onnx

namespace beside_onnx {
using namespace reel::io;
static_assert(std::is_class_v<onnx::ModelProto>);
}  // namespace beside_onnx

COMPAT_CALLS(type_names) {
  EXPECT(reel::current_precision() == reel::Precision::standard);
  const reel::BackendInfo info{.name = "mine", .matrix_unit_dtypes = reel::dtypes::halves};
  EXPECT(info.matrix_unit_dtypes.contains(reel::DType::float16));
  EXPECT(reel::parse_precision("bfloat16") == reel::Precision::bfloat16);
  EXPECT((reel::TensorSpec{{2}, reel::DType::int32} == reel::TensorSpec{{2}, reel::DType::int32}));
}
