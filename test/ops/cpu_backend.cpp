// What the CPU's kernels rely on: that a dtype is never taken for another, and that tests can make threads
// matter.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <reel/cpu_device.hpp>
#include <reel/ops.hpp>

#include "../../ops/cpu/backend.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

TEST_CASE("a kernel's loops refuse a dtype that they were not written for", "[dtypes]") {
  std::size_t bytes = 0;
  const auto measure = [&](auto element) { bytes = sizeof(element); };
  cpu_backend::visit_float(DType::float64, measure);
  CHECK(bytes == 8);
  CHECK_REFUSED(DeviceError, "given bfloat16, but has loops only for float32 or float64",
                cpu_backend::visit_float(DType::bfloat16, measure));
  CHECK_REFUSED(DeviceError, "given float16", cpu_backend::visit_number(DType::float16, measure));
  CHECK_REFUSED(DeviceError, "given uint8", cpu_backend::visit_index(DType::uint8, measure));
}

TEST_CASE("promotion climbs from bool to complex64, and refuses storage types", "[dtypes]") {
  CHECK(promote_types(DType::boolean, DType::boolean) == DType::boolean);
  CHECK(promote_types(DType::int32, DType::boolean) == DType::int32);
  CHECK(promote_types(DType::int32, DType::int64) == DType::int64);
  CHECK(promote_types(DType::int64, DType::float32) == DType::float32);
  CHECK(promote_types(DType::int32, DType::float32) == DType::float32);
  CHECK(promote_types(DType::float64, DType::float32) == DType::float64);
  CHECK(promote_types(DType::float64, DType::complex64) == DType::complex64);
  for (const DType stored : {DType::uint8, DType::float16, DType::bfloat16}) {
    CHECK_REFUSED(InvalidArgument, "only for storage", promote_types(stored, DType::float32));
    CHECK_REFUSED(InvalidArgument, "only for storage", promote_types(DType::float32, stored));
  }
}

TEST_CASE("int64 computes with all of its bits", "[dtypes]") {
  using Values = std::vector<std::int64_t>;
  constexpr std::int64_t big = (std::int64_t{1} << 60U) + 1;  // No double is this.
  const auto of = [](const Tensor& y) {
    return y.dtype() == DType::int64 ? y.to_vector<std::int64_t>() : Values();
  };
  for (const Device& device : cpu_devices()) {
    const Tensor x = tensor(Values{big, -3, big + 1, 7, 2, -big, 5, 1, 0}, {.device = device});
    const Tensor two = slice(x, {0}, {2});
    CHECK(of(two * 2 + cast(two < 0, DType::int32)) == Values{2 * big, -5});
    CHECK(of(floor_divide(two, 2)) == Values{big / 2, -2});
    CHECK(of(left_shift(two, 2) ^ 1) == Values{4 * big + 1, -11});
    CHECK(of(right_shift(two, 60)) == Values{1, -1});
    CHECK(of(sum(x)) == Values{big + 13});
    CHECK(of(prod(two)) == Values{-3 * big});
    CHECK(of(stack({max(x), min(x)})) == Values{big + 1, -big});
    CHECK(of(max(reshape(x, {3, 3}), 0)) == Values{big, 2, big + 1});
    CHECK(argmax(x, 0).item<int>() == 2);
    CHECK(of(cumsum(two)) == Values{big, big - 3});
    CHECK(of(top_k(x, 2).values) == Values{big + 1, big});
    CHECK(of(matmul(two, ones_like(two))) == Values{big - 3});
    CHECK(of(unsorted_segment_sum(two, zeros_like(two), 1)) == Values{big - 3});
    CHECK_REFUSED(InvalidArgument, "more than 53 bits; pass it as a tensor", x + big);
  }
}

TEST_CASE("a fine-grained device shares a job that another keeps on one thread", "[threads]") {
  const auto count_ranges = [](const Device& device) {
    std::atomic<int> ranges{0};
    static_cast<cpu_backend::CpuBackend&>(device.backend())
        .threads()
        .for_ranges(6, 1, [&](std::int64_t /*begin*/, std::int64_t /*end*/) { ++ranges; });
    return ranges.load();
  };
  CHECK(count_ranges(make_cpu_device({.threads = 7})) == 1);
  CHECK(count_ranges(fine_grained_cpu(7)) == 6);
}

}  // namespace
}  // namespace reel::test
