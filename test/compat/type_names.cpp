// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// The types that the other files reach only through braces or `auto`.

#include <iterator>
#include <type_traits>

#include <reel/io.hpp>
#include <reel/vulkan_shader.hpp>

#include "check.hpp"

namespace compat {

template <class... T>
constexpr bool aggregates = (std::is_aggregate_v<T> && ...);

static_assert(
    aggregates<reel::AttentionOptions, reel::BackendInfo, reel::BatchNormOptions, reel::BincountOptions,
               reel::BorrowOptions, reel::ConvOptions, reel::ConvTransposeOptions, reel::CpuOptions,
               reel::CropOptions, reel::DepthOptions, reel::DeviceOptions, reel::DilationOptions,
               reel::DropoutOptions, reel::FftOptions, reel::FiniteCheckOptions, reel::FrameOptions,
               reel::GatherOptions, reel::GradientCheckOptions, reel::GradientOptions, reel::KernelOptions,
               reel::LayerNormOptions, reel::LocalResponseOptions, reel::LstmCellOptions, reel::LstmCellState,
               reel::MatmulOptions, reel::MatrixNormOptions, reel::MaxPoolResult, reel::MeshgridOptions,
               reel::Moments, reel::MovingAverageOptions, reel::MultinomialOptions, reel::NormOptions,
               reel::OneHotOptions, reel::PadOptions, reel::ProjectiveTransformOptions, reel::Qr,
               reel::QrOptions, reel::ResizeOptions, reel::RotateOptions, reel::ScanOptions,
               reel::SearchSortedOptions, reel::SortOptions, reel::StftOptions, reel::SuppressionOptions,
               reel::TapeOptions, reel::TensorOptions, reel::ThresholdOptions, reel::TopK, reel::TopKOptions,
               reel::Unique, reel::ValueAndGrad<Tensor, Tensor>, reel::VariableOptions, reel::VarianceOptions,
               reel::VulkanOptions, reel::WindowOptions, reel::vulkan::ShaderLaunch>);
static_assert(
    aggregates<nn::AvgPoolOptions, nn::BatchNormOptions, nn::BatchOptions, nn::BufferOptions, nn::ConvOptions,
               nn::ConvTransposeOptions, nn::CosineDistanceOptions, nn::CrossEntropyOptions,
               nn::DepthwiseConvOptions, nn::DropoutOptions, nn::EmbeddingOptions, nn::FitOptions,
               nn::GroupNormOptions, nn::HuberLossOptions, nn::LayerNormOptions, nn::LinearOptions,
               nn::LoadStateOptions, nn::LogLossOptions, nn::LossOptions, nn::MultiHeadAttentionOptions,
               nn::RecurrentOptions, nn::RmsNormOptions, nn::SplitOptions, nn::StepOptions,
               nn::TransformerBlockOptions, nn::UpdateRule, nn::UpsampleOptions, nn::init::KaimingOptions>);
static_assert(aggregates<reel::io::CheckpointOptions, reel::io::CsvOptions, reel::io::ImageFolderOptions,
                         reel::io::ImageOptions, reel::io::NpzOptions, reel::io::TensorBoardOptions,
                         reel::io::TfjsExportOptions, reel::io::TfjsOptions>);
static_assert(std::is_invocable_r_v<Tensor, reel::Pullback<1>, Tensor>);
static_assert(std::input_iterator<nn::Batches::Iterator>);

}  // namespace compat
