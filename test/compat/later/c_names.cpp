// The names and numbers of the C interface that no call spells out.

#include <algorithm>
#include <initializer_list>
#include <type_traits>

#include <reel/c.h>

namespace {

constexpr bool count_from(int next, std::initializer_list<int> values) {
  return std::ranges::all_of(values, [&](int value) { return value == next++; });
}

static_assert(count_from(0, {REEL_OK, REEL_INVALID_ARGUMENT, REEL_FILE_ERROR, REEL_OUT_OF_MEMORY,
                             REEL_DEVICE_ERROR, REEL_DEVICE_LOST, REEL_GRADIENT_ERROR, REEL_OTHER_ERROR}));
static_assert(count_from(1, {REEL_BOOL, REEL_UINT8, REEL_INT32, REEL_INT64, REEL_FLOAT16, REEL_BFLOAT16,
                             REEL_FLOAT32, REEL_FLOAT64, REEL_COMPLEX64, REEL_COMPLEX128}));
static_assert(count_from(0, {REEL_PRECISION_STANDARD, REEL_PRECISION_EXACT, REEL_PRECISION_BFLOAT16,
                             REEL_PRECISION_FLOAT16}));
static_assert(count_from(1, {REEL_LOSS_MEAN_SQUARED_ERROR, REEL_LOSS_MEAN_ABSOLUTE_ERROR, REEL_LOSS_HUBER,
                             REEL_LOSS_CROSS_ENTROPY, REEL_LOSS_SOFTMAX_CROSS_ENTROPY,
                             REEL_LOSS_SIGMOID_CROSS_ENTROPY, REEL_LOSS_LOG}));
static_assert(count_from(1, {REEL_OPTIMIZER_SGD, REEL_OPTIMIZER_ADAM, REEL_OPTIMIZER_ADAMW,
                             REEL_OPTIMIZER_RMSPROP}));
static_assert(std::is_same_v<reel_optimizer, int32_t>);
static_assert(std::is_same_v<reel_loss, int32_t>);
static_assert(reel_shard{.name = "w.bin", .data = nullptr, .bytes = 1}.bytes == 1);

}  // namespace
