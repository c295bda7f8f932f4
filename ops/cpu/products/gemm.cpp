// Carries out the plan of a product.

#include "gemm.hpp"

#include <algorithm>
#include <array>

#include "gemm_plan.hpp"
#include "packed_matrix.hpp"
#include "rounded_operands.hpp"
#include "simd/dots.hpp"
#include "simd/gemm.hpp"
#include "simd/reduce.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

template <class T>
GemmProblem problem_of(const Product<T>& p, const MatrixUnit* unit) {
  const auto& run = p.depth.inner();
  return {.batch = p.batch.count(),
          .m = p.rows.count(),
          .n = p.columns,
          .k = p.depth.count(),
          .depth_run = run.size,
          .a_depth_stride = run.strides[0],
          .b_depth_stride = run.strides[1],
          .flat_depth = p.depth.rank() <= 1,
          .a_column_major = p.rows.rank() == 1 && p.rows.inner().strides[0] == 1,
          .b_column_stride = p.b_column_stride,
          .accumulate = p.accumulate,
          .rounded_step = unit != nullptr ? 2 * unit->pair_step : 0};
}

GemmThreads threads_of(const ThreadPool& pool) {
  constexpr double min_task_work = 200e3;  // A few microseconds.
  return {pool.threads(), min_task_work * pool.relative_grain()};
}

/// Takes the lowest digit off a task's number.
int64_t next_digit(int64_t& index, int64_t base) {
  if (base == 1) return 0;
  const int64_t digit = index % base;
  index /= base;
  return digit;
}

/// One product as tasks that share nothing. Each packs the blocks of B that it needs into its own cache, and
/// runs its rows of A past them, so there is no barrier.
template <class T>
class Gemm {
 public:
  Gemm(CpuBackend& backend, const Product<T>& product)
      : backend_(backend),
        loops_(backend.loops<GemmLoops<T>>()),
        p_(product),
        m_(product.rows.count()),
        n_(product.columns),
        k_(product.depth.count()),
        unit_(unit_for(backend, product)),
        problem_(problem_of(product, unit_)),
        blocking_(unit_ != nullptr ? unit_->blocking : loops_),
        plan_(plan_gemm(problem_, blocking_, threads_of(backend.threads()))),
        cached_(plan_.gains_from_cache ? cached_panels(backend, product) : Panels<T>()),
        partials_(backend.pool(), is_split() ? product.batch.count() * plan_.depth_splits * m_ * n_ : 0) {
    if (cached_.data != nullptr)
      share_packed_product(plan_, problem_, blocking_, threads_of(backend.threads()));
  }

  void run() const {
    constexpr int64_t line_elements = 16;  // So that no two threads write to one cache line.
    const int64_t b_space =
        plan_.b_access == BAccess::packed && cached_.data == nullptr
            ? panel_rows(unit_, plan_.block_depth) * round_up(plan_.task_columns, blocking_.panel)
            : 0;
    const int64_t a_space = unit_ != nullptr ? rounded_block_space(*unit_, plan_.block_depth)
                            : plan_.a_access == AAccess::packed
                                ? plan_.block_depth * (loops_.block_rows + group)
                                : 0;
    const int64_t space = round_up(b_space + a_space, line_elements);
    const detail::Scratch<T> workspace(backend_.pool(),
                                       space * (plan_.parallel ? backend_.threads().threads() : 1));
    const auto task = [&](int64_t index, int thread) {
      T* packed_b = workspace.data() + thread * space;
      run_task(index, packed_b + b_space, packed_b);
    };
    const int64_t tasks = p_.batch.count() * plan_.depth_splits * ceil_div(m_, plan_.task_rows) *
                          ceil_div(n_, plan_.task_columns);
    if (plan_.parallel) {
      backend_.threads().for_tasks(tasks, task);
    } else {
      for (int64_t index = 0; index < tasks; ++index) task(index, 0);
    }
    if (is_split()) add_partials();
  }

 private:
  static constexpr int64_t group = GemmLoops<T>::group;

  /// The offsets that a `GemmBlock` points to. Only the entries in use are written.
  struct Tables {
    std::array<int64_t, max_block_depth> a_depth;
    std::array<int64_t, max_block_depth> packed_a_depth;
    std::array<int64_t, max_block_depth> b_depth;
    std::array<int64_t, max_block_rows> a_rows;
    std::array<int64_t, max_block_rows> c_rows;
  };

  bool is_split() const { return plan_.depth_splits > 1; }

  void run_task(int64_t index, T* packed_a, T* packed_b) const {
    const int64_t column = next_digit(index, ceil_div(n_, plan_.task_columns)) * plan_.task_columns;
    const int64_t first_row = next_digit(index, ceil_div(m_, plan_.task_rows)) * plan_.task_rows;
    const int64_t partial = index;
    const int64_t first_k = next_digit(index, plan_.depth_splits) * plan_.split_depth;
    const auto [a_offset, b_offset, c_offset, bias_offset] = p_.batch.at(index);
    const int64_t end_row = std::min(m_, first_row + plan_.task_rows);
    const int64_t end_k = std::min(k_, first_k + plan_.split_depth);

    Tables tables;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (plan_.a_access == AAccess::packed) {
      for (int64_t k = 0; k < plan_.block_depth; ++k) tables.packed_a_depth.data()[k] = k * group;
    }
    GemmBlock<T> block{.columns = std::min(plan_.task_columns, n_ - column),
                       .a_rows = tables.a_rows.data(),
                       .c = (is_split() ? partials_.data() + partial * m_ * n_ : p_.c + c_offset) + column,
                       .c_rows = tables.c_rows.data(),
                       .bias = p_.bias != nullptr && first_k == 0 ? p_.bias + bias_offset + column : nullptr};

    int64_t k = first_k;
    do {  // An empty sum still writes its zeros.
      block.depth = std::min(plan_.block_depth, end_k - k);
      block.accumulate = k > first_k || p_.accumulate;
      const bool completes_c = !is_split() && k + block.depth == end_k;
      const bool finishes = completes_c && p_.finish != nullptr;
      if (finishes && plan_.micro_kernel != MicroKernel::dot_products) block.bounds = p_.finish->bounds();
      if (cached_.data != nullptr) {
        place_cached_b(block, index, column, k);
      } else {
        place_b(block, p_.b + b_offset + column * p_.b_column_stride, k, tables, packed_b);
      }
      p_.depth.list(0, k, block.depth, tables.a_depth.data());
      for (int64_t row = first_row; row < end_row; row += block.rows) {
        // A few last rows join the block before them.
        block.rows = end_row - row < blocking_.block_rows + group ? end_row - row : blocking_.block_rows;
        place_a(block, p_.a + a_offset, row, tables, packed_a);
        list_c_rows(row, block.rows, tables.c_rows.data());
        run_micro_kernel(block, k, packed_a);
        block.b_next = nullptr;
        if (finishes && block.bounds == nullptr)
          (*p_.finish)(block.c, block.c_rows, block.rows, block.columns);
      }
      k += plan_.block_depth;
    } while (k < end_k);
  }

  /// Points `block` at its rows of A from `first_row` on. `tables.a_depth` must be filled.
  void place_a(GemmBlock<T>& block, const T* a, int64_t first_row, Tables& tables, T* packed) const {
    switch (plan_.a_access) {
      case AAccess::in_place:
        p_.rows.list(0, first_row, block.rows, tables.a_rows.data());
        block.a = a;
        block.a_depth = tables.a_depth.data();
        return;
      case AAccess::packed:
        loops_.pack_groups(a + first_row, tables.a_depth.data(), block.depth, block.rows, packed);
        for (int64_t r = 0; r < block.rows; ++r)
          tables.a_rows.data()[r] = r / group * group * block.depth + r % group;
        block.a = packed;
        block.a_depth = tables.packed_a_depth.data();
        return;
    }
  }

  /// Points `block` at its rows of B from `first_k` on.
  void place_b(GemmBlock<T>& block, const T* b, int64_t first_k, Tables& tables, T* packed) const {
    const bool dots = plan_.micro_kernel == MicroKernel::dot_products;
    int64_t* offsets = tables.b_depth.data();
    switch (plan_.b_access) {
      case BAccess::in_place:
        block.b_depth_stride = p_.depth.inner().strides[1];
        block.b_panel_stride = dots ? p_.b_column_stride : loops_.panel;
        block.b = b + first_k * block.b_depth_stride;
        return;
      case BAccess::indexed:
        p_.depth.list(1, first_k, block.depth, offsets);
        block.b_panel_stride = loops_.panel;
        block.b_depth = offsets;
        block.b = b;
        return;
      case BAccess::packed:
        p_.depth.list(1, first_k, block.depth, offsets);
        block.b = packed;
        return dots ? pack_columns(block, b, offsets, packed) : pack_panels(block, b, offsets, packed);
    }
  }

  void place_cached_b(GemmBlock<T>& block, int64_t batch, int64_t column, int64_t first_k) const {
    block.b_depth_stride = cached_.width;
    block.b_panel_stride = cached_.depth * cached_.width;
    const T* first = cached_.data + (batch * round_up(n_, cached_.width) + column) * cached_.depth;
    block.b = first + panel_rows(unit_, first_k) * cached_.width;
    // The next block in depth, or else the first of the next task.
    block.b_next = first_k + block.depth < k_
                       ? block.b + panel_rows(unit_, block.depth) * cached_.width
                       : first + round_up(block.columns, cached_.width) * cached_.depth;
  }

  void pack_columns(GemmBlock<T>& block, const T* b, const int64_t* offsets, T* packed) const {
    block.b_panel_stride = block.depth;
    for (int64_t j = 0; j < block.columns; ++j, b += p_.b_column_stride) {
      for (int64_t k = 0; k < block.depth; ++k) *packed++ = b[offsets[k]];
    }
  }

  void pack_panels(GemmBlock<T>& block, const T* b, const int64_t* offsets, T* packed) const {
    const int64_t panel = blocking_.panel;
    block.b_depth_stride = std::min(panel, round_up(block.columns, blocking_.lanes));
    block.b_panel_stride = panel_rows(unit_, block.depth) * block.b_depth_stride;
    for (int64_t column = 0; column < block.columns; column += panel, packed += block.b_panel_stride) {
      pack_panel(backend_, b + column * p_.b_column_stride, offsets, block.depth,
                 std::min(panel, block.columns - column), p_.b_column_stride, packed, block.b_depth_stride,
                 unit_ != nullptr);
    }
  }

  /// A partial product is dense, whatever C is.
  void list_c_rows(int64_t first_row, int64_t rows, int64_t* offsets) const {
    if (!is_split()) return p_.rows.list(1, first_row, rows, offsets);
    for (int64_t r = 0; r < rows; ++r) offsets[r] = (first_row + r) * n_;
  }

  void run_micro_kernel(const GemmBlock<T>& block, int64_t first_k, T* packed_a) const {
    const int64_t run = p_.depth.inner().size;
    switch (plan_.micro_kernel) {
      case MicroKernel::outer_products:
        return loops_.multiply(block);
      case MicroKernel::dot_products:
        return backend_.loops<DotLoops<T>>().multiply(block, run - first_k % run, run);
      case MicroKernel::rounded:
        if constexpr (std::is_same_v<T, float>) multiply_rounded(backend_, block, packed_a);
    }
  }

  void add_partials() const {
    const int64_t splits = plan_.depth_splits;
    std::array<int64_t, max_depth_splits> offsets{};
    for (int64_t split = 0; split < splits; ++split) offsets.data()[split] = split * m_ * n_;
    backend_.threads().for_ranges(p_.batch.count() * m_, n_ * splits, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t batch = i / m_;
        const int64_t row = i % m_;
        T* c = p_.c + p_.batch.at(batch)[2] + p_.rows.at(row)[1];
        backend_.loops<ReduceLoops<T>>().fold_rows(Fold::sum, &partials_[(batch * splits * m_ + row) * n_],
                                                   offsets.data(), splits, n_, c);
        if (p_.finish != nullptr) (*p_.finish)(c, c, 1, n_, n_);
      }
    });
  }

  CpuBackend& backend_;
  const GemmLoops<T>& loops_;
  const Product<T>& p_;
  int64_t m_;
  int64_t n_;
  int64_t k_;
  const MatrixUnit* unit_;
  GemmProblem problem_;
  const GemmBlocking& blocking_;
  GemmPlan plan_;
  /// If it has data, it stands in for `plan_.b_access`.
  Panels<T> cached_;
  /// `[batch, split, m, n]`, if the depth is split.
  detail::Scratch<T> partials_;
};

}  // namespace

template <class T>
void multiply_as_given(CpuBackend& backend, const Product<T>& product) {
  Gemm<T>(backend, product).run();
}

template void multiply_as_given(CpuBackend&, const Product<float>&);
template void multiply_as_given(CpuBackend&, const Product<double>&);

}  // namespace reel::cpu_backend
