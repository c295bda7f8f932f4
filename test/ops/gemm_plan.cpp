// The choices of the CPU's matrix product, which need no data to test.

#include "../../ops/cpu/products/gemm_plan.hpp"

#include <cstdint>
#include <random>

#include "support/catch.hpp"

namespace reel::test {
namespace {

using cpu_backend::AAccess;
using cpu_backend::BAccess;
using cpu_backend::GemmPlan;
using cpu_backend::GemmProblem;
using cpu_backend::MicroKernel;

/// Of float32 with AVX2.
constexpr cpu_backend::GemmBlocking eight_lanes{8, 16, 48, 256, 65536};

GemmProblem row_major(std::int64_t m, std::int64_t n, std::int64_t k) {
  return {.m = m, .n = n, .k = k, .depth_run = k, .b_depth_stride = n};
}

GemmPlan plan_for(const GemmProblem& problem, int threads = 1) {
  return plan_gemm(problem, eight_lanes, {threads, 200e3});
}

TEST_CASE("a product packs an operand only where that pays", "[gemm-plan]") {
  CHECK(plan_for(row_major(512, 512, 512)).b_access == BAccess::packed);
  CHECK(plan_for(row_major(512, 512, 512)).a_access == AAccess::in_place);
  CHECK(plan_for(row_major(12, 512, 512)).b_access == BAccess::in_place);
  CHECK(plan_for(row_major(12, 511, 512)).b_access == BAccess::packed);
  CHECK(plan_for(row_major(1, 511, 512)).b_access == BAccess::indexed);

  GemmProblem transposed_a = row_major(512, 512, 512);
  transposed_a.a_column_major = true;
  transposed_a.a_depth_stride = 512;
  CHECK(plan_for(transposed_a).a_access == AAccess::packed);
}

TEST_CASE("thin products fill their registers along the depth", "[gemm-plan]") {
  CHECK(plan_for(row_major(512, 512, 512)).micro_kernel == MicroKernel::outer_products);
  CHECK(plan_for(row_major(512, 2, 512)).micro_kernel == MicroKernel::dot_products);

  GemmProblem transposed_b = row_major(2, 512, 512);
  transposed_b.b_depth_stride = 1;
  transposed_b.b_column_stride = 512;
  CHECK(plan_for(transposed_b).micro_kernel == MicroKernel::dot_products);
  CHECK(plan_for(transposed_b).b_access == BAccess::in_place);
}

TEST_CASE("only large products are shared, and only long sums are split", "[gemm-plan]") {
  CHECK(!plan_for(row_major(32, 32, 32), 8).parallel);
  CHECK(plan_for(row_major(512, 512, 512), 8).parallel);
  CHECK(plan_for(row_major(512, 512, 512)).depth_splits == 1);
  CHECK(plan_for(row_major(27, 32, 50'000)).depth_splits == cpu_backend::max_depth_splits);
}

TEST_CASE("a plan fits its tables, and threads do not change its order of sums", "[gemm-plan]") {
  std::mt19937 random(1);
  const auto size = [&] { return 1 + static_cast<std::int64_t>(random() % (2U << random() % 16)); };
  for (int i = 0; i < 2000; ++i) {
    const std::int64_t m = size();
    const std::int64_t n = size();
    const std::int64_t k = size();
    INFO(m << " x " << n << " x " << k);
    const GemmPlan alone = plan_for(row_major(m, n, k));
    const GemmPlan shared = plan_for(row_major(m, n, k), 2 + i % 63);
    REQUIRE(shared.micro_kernel == alone.micro_kernel);
    REQUIRE(shared.split_depth == alone.split_depth);
    REQUIRE(shared.block_depth == alone.block_depth);
    REQUIRE(shared.split_depth * shared.depth_splits >= k);
    REQUIRE(shared.depth_splits <= cpu_backend::max_depth_splits);
    REQUIRE(shared.block_depth <= cpu_backend::max_block_depth);
    REQUIRE(shared.task_columns <= eight_lanes.block_columns);
  }
}

}  // namespace
}  // namespace reel::test
