// What the CPU's kernels rely on: that a dtype is never taken for another, and that tests can make threads
// matter.

#include <atomic>
#include <cstddef>
#include <cstdint>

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
  CHECK_REFUSED(DeviceError, "given int64", cpu_backend::visit_number(DType::int64, measure));
  CHECK_REFUSED(DeviceError, "given uint8", cpu_backend::visit_index(DType::uint8, measure));
}

TEST_CASE("promotion climbs from bool to complex64, and refuses storage types", "[dtypes]") {
  CHECK(promote_types(DType::boolean, DType::boolean) == DType::boolean);
  CHECK(promote_types(DType::int32, DType::boolean) == DType::int32);
  CHECK(promote_types(DType::int32, DType::float32) == DType::float32);
  CHECK(promote_types(DType::float64, DType::float32) == DType::float64);
  CHECK(promote_types(DType::float64, DType::complex64) == DType::complex64);
  for (const DType stored : {DType::uint8, DType::int64, DType::float16, DType::bfloat16}) {
    CHECK_REFUSED(InvalidArgument, "only for storage", promote_types(stored, DType::float32));
    CHECK_REFUSED(InvalidArgument, "only for storage", promote_types(DType::float32, stored));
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
