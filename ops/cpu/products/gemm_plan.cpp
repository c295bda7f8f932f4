#include "gemm_plan.hpp"

#include <algorithm>
#include <bit>

#include <reel/detail/sizes.hpp>

namespace reel::cpu_backend {
namespace {

using detail::ceil_div;
using detail::round_up;
using std::int64_t;

/// The size of the fewest equal parts of at most `most` that cover `count`, as a multiple of `unit`.
int64_t even_part(int64_t count, int64_t most, int64_t unit = 1) {
  return count <= most ? std::max(count, int64_t{1}) : round_up(ceil_div(count, ceil_div(count, most)), unit);
}

/// Whether each column of B is one consecutive run.
bool b_is_column_major(const GemmProblem& p) { return p.flat_depth && p.b_depth_stride == 1; }

MicroKernel choose_micro_kernel(const GemmProblem& p, const GemmBlocking& blocking) {
  constexpr int64_t lane_sum_cost = 4;  // Of adding up a register's lanes, in multiplications.
  constexpr int64_t max_rows_not_worth_transposing = 8;
  if (p.rounded_step != 0) return MicroKernel::rounded;
  if (p.a_depth_stride != 1 || p.depth_run < blocking.lanes) return MicroKernel::outer_products;
  const int64_t registers = ceil_div(p.depth_run, blocking.lanes) * (p.k / p.depth_run);
  // Outer products take k multiplications for a row of C, however empty their register. Dot products must
  // save a third of that.
  const bool few_columns = p.n < blocking.lanes && 3 * p.n * (registers + lane_sum_cost) < 2 * p.k;
  const bool saves_transposing_b =
      b_is_column_major(p) && p.m <= max_rows_not_worth_transposing && registers >= 2;
  return few_columns || saves_transposing_b ? MicroKernel::dot_products : MicroKernel::outer_products;
}

/// A small result of a long sum, such as a filter's gradient, has too few tiles to share out. This fixes the
/// order of the sums, so it must not look at the number of threads.
int64_t count_depth_splits(const GemmProblem& p, const GemmBlocking& blocking) {
  if (p.k < 2 * max_block_depth || p.accumulate) return 1;
  const int64_t tiles = p.batch * ceil_div(p.m, max_block_rows) * ceil_div(p.n, blocking.block_columns);
  const int64_t useful = std::max<int64_t>(std::min(max_depth_splits / tiles, p.k / max_block_depth), 1);
  return static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(useful)));
}

/// In multiplications.
double work_of(const GemmProblem& p) {
  constexpr int64_t store_cost = 8;  // Of writing an element of C.
  return static_cast<double>(p.batch * p.m * p.n) * static_cast<double>(p.k + store_cost);
}

/// One task for each thread; or for a large product several, which even out threads of unequal speed.
int64_t count_wanted_tasks(double work, const GemmThreads& threads) {
  constexpr double large_share = 100;  // A thread's work, in least tasks.
  constexpr double tasks_of_large_share = 4;
  const bool large = work > large_share * threads.min_task_work * threads.count;
  return static_cast<int64_t>(
      std::min(work / threads.min_task_work, threads.count * (large ? tasks_of_large_share : 1.0)));
}

/// Makes the plan's tasks smaller until there are enough, and if possible a multiple of the threads.
void share_among_threads(GemmPlan& plan, const GemmProblem& p, const GemmBlocking& blocking,
                         const GemmThreads& threads) {
  constexpr int64_t max_oversupply = 4;  // Of tasks, for the sake of that multiple.
  constexpr int64_t max_aspect = 4;      // A task's rows for each of its columns, before the rows are cut.
  constexpr int64_t row_unit = 24;       // Whole tiles, whether of 6 rows or of 8.
  const int64_t wanted = count_wanted_tasks(work_of(p), threads);
  int64_t row_parts = 1;
  int64_t column_parts = ceil_div(p.n, plan.task_columns);
  const auto enough = [&] {
    const int64_t tasks = p.batch * plan.depth_splits * row_parts * column_parts;
    return tasks >= wanted && (tasks % threads.count == 0 || tasks >= max_oversupply * wanted);
  };
  while (!enough()) {
    // Cutting the columns repeats no packing, so it comes first.
    const bool columns_left = column_parts < ceil_div(p.n, blocking.panel);
    if (columns_left && p.m / row_parts <= max_aspect * (p.n / column_parts)) {
      ++column_parts;
    } else if (p.m / row_parts >= row_unit) {
      ++row_parts;
    } else {
      break;
    }
  }
  const bool tall =
      p.m / row_parts >= 10 * row_unit;  // So that whole units unbalance the tasks by a tenth at most.
  plan.task_rows = round_up(ceil_div(p.m, row_parts), tall ? row_unit : 2);
  plan.task_columns = round_up(ceil_div(p.n, column_parts), blocking.panel);
}

BAccess choose_b_access(const GemmPlan& plan, const GemmProblem& p, const GemmBlocking& blocking) {
  constexpr int64_t max_rows_not_worth_packing = 16;
  if (plan.micro_kernel == MicroKernel::dot_products)
    return b_is_column_major(p) ? BAccess::in_place : BAccess::packed;
  if (plan.micro_kernel == MicroKernel::rounded || p.b_column_stride != 1) return BAccess::packed;
  if (p.m <= max_indexed_rows) return BAccess::indexed;
  const bool whole_registers_at_one_stride = p.flat_depth && p.n % blocking.lanes == 0;
  if (!whole_registers_at_one_stride) return BAccess::packed;
  const bool one_panel_already = p.n <= blocking.panel && p.b_depth_stride == p.n;
  return one_panel_already || plan.task_rows <= max_rows_not_worth_packing ? BAccess::in_place
                                                                           : BAccess::packed;
}

/// Where the steps in depth through A are far apart, each would miss the cache, again for each panel of B.
AAccess choose_a_access(const GemmPlan& plan, const GemmProblem& p, const GemmBlocking& blocking) {
  constexpr int64_t min_depth_worth_packing = 64;
  const bool misses = p.a_column_major && p.a_depth_stride >= far_stride && p.k >= min_depth_worth_packing;
  const bool rereads = plan.micro_kernel == MicroKernel::outer_products && plan.task_columns > blocking.panel;
  return misses && rereads ? AAccess::packed : AAccess::in_place;
}

}  // namespace

GemmPlan plan_gemm(const GemmProblem& problem, const GemmBlocking& blocking, const GemmThreads& threads) {
  GemmPlan plan;
  plan.micro_kernel = choose_micro_kernel(problem, blocking);

  plan.depth_splits = count_depth_splits(problem, blocking);
  const int64_t depth_step = std::max<int64_t>(problem.rounded_step, 1);
  plan.split_depth = round_up(ceil_div(problem.k, plan.depth_splits), depth_step);
  const int64_t block_width = round_up(std::min(problem.n, blocking.block_columns), blocking.panel);
  plan.block_depth = even_part(plan.split_depth,
                               std::min(max_block_depth, blocking.block_elements / block_width), depth_step);

  plan.task_rows = problem.m;
  plan.task_columns = even_part(problem.n, blocking.block_columns, blocking.panel);
  plan.parallel = threads.count > 1 && work_of(problem) >= 2 * threads.min_task_work;
  if (plan.parallel) share_among_threads(plan, problem, blocking, threads);

  plan.a_access = choose_a_access(plan, problem, blocking);
  plan.b_access = choose_b_access(plan, problem, blocking);
  // Below this, B is in the first-level cache however it is read.
  constexpr int64_t min_elements_worth_caching = 4096;
  const bool scattered = problem.n > blocking.panel && problem.k * problem.n >= min_elements_worth_caching;
  plan.gains_from_cache = plan.micro_kernel != MicroKernel::dot_products && problem.k > 0 &&
                          (plan.b_access == BAccess::packed || scattered);
  return plan;
}

// No task repeats any packing then, so there can be more of them to even out the threads. Threads that divide
// the rows all read B, but keep their rows of A and C in their own caches from one layer to the next.
void share_packed_product(GemmPlan& plan, const GemmProblem& p, const GemmBlocking& blocking,
                          const GemmThreads& threads) {
  constexpr int64_t tasks_per_thread = 6;
  constexpr int64_t least_rows = 4 * GemmLoops<float>::group;
  if (!plan.parallel) return;
  const int64_t wanted =
      std::min(tasks_per_thread * threads.count, static_cast<int64_t>(work_of(p) / threads.min_task_work));
  const int64_t parts = round_up(ceil_div(wanted, p.batch * plan.depth_splits), threads.count);
  const bool rows_first = p.m * (p.k + p.n) > p.k * p.n && p.m >= least_rows * threads.count;
  const int64_t panels = ceil_div(p.n, blocking.panel);
  const int64_t least_column_parts = ceil_div(p.n, blocking.block_columns);
  const int64_t column_parts =
      rows_first ? least_column_parts
                 : std::min(panels, round_up(std::max(parts, least_column_parts), threads.count));
  const int64_t row_parts =
      rows_first ? round_up(std::min(ceil_div(parts, column_parts), p.m / least_rows), threads.count)
                 : std::clamp<int64_t>(parts / column_parts, 1, ceil_div(p.m, least_rows));
  plan.task_rows = round_up(ceil_div(p.m, row_parts), GemmLoops<float>::group);
  plan.task_columns = ceil_div(panels, column_parts) * blocking.panel;
}

}  // namespace reel::cpu_backend
