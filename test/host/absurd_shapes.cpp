// A shape that cannot be is an InvalidArgument, and one that the machine cannot hold is an OutOfMemory.
// Either comes before any work is done for it.

#include <cstdint>
#include <vector>

#include <reel/cpu_device.hpp>
#include <reel/nn.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

using Make = void (*)(std::int64_t n);

struct Maker {
  const char* text;
  Make make;
};

#define MAKER(...)                                            \
  Maker {                                                     \
    #__VA_ARGS__, [](std::int64_t n) { (void)(__VA_ARGS__); } \
  }

Tensor image() { return ones({1, 4, 4, 4}); }
Tensor indices() { return tensor({0, 0, 0, 0}); }

/// Calls that need memory for at least `n` elements.
const std::vector<Maker>& makers() {
  static const std::vector<Maker> all{
      MAKER(zeros({n})),
      MAKER(full({4, n}, 1)),
      MAKER(random_normal({n, 4})),
      MAKER(random_uniform_int({n}, 0, 9)),
      MAKER(random_permutation(n)),
      MAKER(multinomial(ones({4, 4}), n)),
      MAKER(linspace(0, 1, n)),
      MAKER(arange(0, n < 0 ? INT64_MAX : n, {DType::int64})),
      MAKER(eye({4, n})),
      MAKER(one_hot(indices(), n)),
      MAKER(hann_window(n)),
      MAKER(contiguous(broadcast_to(ones({4}), {n, 4}))),
      MAKER(broadcast_to(ones({4}), {n, 4}) + 1),
      MAKER(reshape(broadcast_to(ones({4}), {n, 4}), {-1})),
      MAKER(matmul(broadcast_to(ones({}), {n, 1}), ones({1, 4}))),
      MAKER(Variable(broadcast_to(ones({}), {n}))),
      MAKER(tile(ones({4}), {n})),
      MAKER(pad(ones({4}), {{n, n}})),
      MAKER(scatter_nd(tensor({{0}}), ones({1, 4}), {n, 4})),
      MAKER(unsorted_segment_sum(ones({4, 4}), indices(), n)),
      MAKER(bincount(indices(), n)),
      MAKER(fft(ones({4}), {.length = n})),
      MAKER(irfft(fft(ones({4})), {.length = n})),
      MAKER(resize_bilinear(image(), {n, 4})),
      MAKER(conv2d(image(), ones({1, 1, 4, 4}), {.padding = n})),
      MAKER(max_pool2d(image(), 2, {.padding = n})),
      MAKER(space_to_batch(image(), {2, 2}, {{n, n}, {0, 0}})),
      MAKER(nn::Linear(4, n)),
      MAKER(nn::Linear(n, 4)),
      MAKER(nn::Conv2d(n, 4, 3)),
      MAKER(nn::Conv2d(4, 4, {n, 3})),
      MAKER(nn::Conv2d(4, 4, 1, {.padding = n})(image())),
      MAKER(nn::DepthwiseConv2d(4, 3, {.multiplier = n})),
      MAKER(nn::SeparableConv2d(4, 4, 3, {.multiplier = n})),
      MAKER(nn::ConvTranspose2d(4, 4, 3, {.strides = {n, 1}})(image())),
      MAKER(nn::ConvTranspose2d(4, 4, 5, {.dilations = {n, 1}})(image())),
      MAKER(nn::Upsample({n, 1})(image())),
      MAKER(nn::Embedding(n, 4)),
      MAKER(nn::Embedding(4, n, {.padding_index = 0})),
      MAKER(nn::BatchNorm(n)),
      MAKER(nn::LayerNorm({n, 4})),
      MAKER(nn::MultiHeadAttention(n, 1)),
      MAKER(nn::TransformerBlock(4, 1, {.hidden = n})),
      MAKER(nn::Lstm(4, n)),
      MAKER(nn::Gru(n, 4)),
  };
  return all;
}

void check_absurd_shapes(const Device& device) {
  const DeviceScope scope(device);
  constexpr std::int64_t terabytes = std::int64_t{1} << 44U;
  // Four times this is 4 again, in 64 bits.
  constexpr std::int64_t wraps = (std::int64_t{1} << 62U) + 1;
  for (const Maker& maker : makers()) {
    CAPTURE(maker.text);
    device.reset_peak_memory();
    CHECK_REFUSED(Error, "", maker.make(terabytes));
    for (const std::int64_t n : {std::int64_t{-4}, wraps, INT64_MAX, INT64_MIN}) {
      CAPTURE(n);
      CHECK_REFUSED(InvalidArgument, "", maker.make(n));
    }
    CHECK(device.memory().peak_bytes < 1 << 20);
    CHECK(device.memory().live_bytes == 0);
  }

  // No single size is absurd here, and a part of the work would fit.
  constexpr std::int64_t large = 1 << 26;
  device.reset_peak_memory();
  CHECK_REFUSED(OutOfMemory, "", eye(large));
  CHECK_REFUSED(OutOfMemory, "", one_hot(broadcast_to(tensor(0), {large}), large));
  CHECK_REFUSED(OutOfMemory, "", nn::Embedding(large, large, {.padding_index = 0}));
  CHECK_REFUSED(OutOfMemory, "", nn::Lstm(1, large / 8));
  CHECK_REFUSED(OutOfMemory, "", nn::Lstm(64, 64, {.layers = INT32_MAX}));
  CHECK(device.memory().peak_bytes < 1 << 20);

  constexpr std::int64_t huge = std::int64_t{1} << 40U;
  CHECK_REFUSED(InvalidArgument, "negative size", zeros({2, -1}));
  CHECK_REFUSED(InvalidArgument, "too many elements", zeros({huge, huge}));
  CHECK_REFUSED(InvalidArgument, "too many elements", zeros({huge, huge, 0}));
  CHECK_REFUSED(InvalidArgument, "too many elements", broadcast_to(ones({}), {huge, huge}));
  CHECK_REFUSED(InvalidArgument, "too many elements", reshape(zeros({0}), {0, huge, huge}));
  CHECK_REFUSED(InvalidArgument, "do not make shape", reshape(ones({4}), {wraps, 4}));
  CHECK_REFUSED(InvalidArgument, "at most 8 axes", zeros(std::vector<int>(9, 1)));
  CHECK_REFUSED(OutOfMemory, "float32 tensor of shape [1099511627776, 1024]", zeros({huge, 1024}));
  CHECK(sum(ones({3})).item<int>() == 3);
}

TEST_CASE("absurd shapes are refused at once", "[shapes]") { check_absurd_shapes(make_cpu_device()); }

TEST_CASE("absurd shapes are refused at once on Vulkan", "[shapes][vulkan]") {
  const std::vector<Device> devices = vulkan_test_devices();
  check_absurd_shapes(devices[0]);
}

}  // namespace
}  // namespace reel::test
