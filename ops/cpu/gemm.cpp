#include "gemm.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "packed_matrix.hpp"
#include "simd/dots.hpp"
#include "simd/gemm.hpp"
#include "simd/reduce.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

constexpr int64_t most_depth = 1024;
constexpr int64_t most_rows = 96;

/// The size of the fewest equal parts of at most `most` that cover `count`, as a multiple of `unit`.
int64_t even_part(int64_t count, int64_t most, int64_t unit = 1) {
  return count <= most ? std::max(count, int64_t{1}) : round_up(ceil_div(count, ceil_div(count, most)), unit);
}

/// One product cut into tasks that share nothing. Each packs the blocks of B that it needs into its own
/// cache, and runs its rows of A past them, so there is no barrier.
template <class T>
class Gemm {
 public:
  Gemm(CpuBackend& backend, const Product<T>& product)
      : backend_(backend),
        loops_(backend.loops<GemmLoops<T>>()),
        p_(product),
        m_(product.rows.count()),
        n_(product.columns),
        k_(product.depth.count()) {
    cut_depth();
    cut_for_threads();
    const bool b_in_order = p_.b_column_stride == 1 && p_.depth.rank() <= 1 && n_ % loops_.lanes == 0;
    const bool b_along_depth = p_.depth.rank() <= 1 && p_.depth.inner().strides[1] == 1;
    dots_ = suits_dots(b_along_depth);
    if (dots_) {
      packs_b_ = !b_along_depth;
      return;
    }
    // Packing pays only if enough rows pass by.
    indexes_b_ = p_.b_column_stride == 1 && m_ <= 4;
    packs_b_ = !indexes_b_ &&
               (!b_in_order || (task_rows_ > 16 && (n_ > loops_.panel || p_.depth.inner().strides[1] != n_)));
    // Where A runs along its rows and the steps in depth are far apart, each step would miss the cache.
    packs_a_ = p_.rows.rank() == 1 && p_.rows.inner().strides[0] == 1 && p_.depth.inner().strides[0] >= 256 &&
               k_ >= 64 && task_columns_ > loops_.panel;
  }

  void run() {
    const int64_t tasks = p_.batch.count() * splits_ * ceil_div(m_, task_rows_) * ceil_div(n_, task_columns_);
    const int64_t b_space = packs_b_ ? block_depth_ * round_up(task_columns_, loops_.panel) : 0;
    const int64_t space = round_up(b_space + (packs_a_ ? block_depth_ * loops_.block_rows : 0), 16);
    const detail::Scratch<T> workspace(backend_.pool(),
                                       space * (parallel_ ? backend_.threads().threads() : 1));
    const detail::Scratch<T> partials(backend_.pool(),
                                      splits_ > 1 ? p_.batch.count() * splits_ * m_ * n_ : 0);
    partials_ = partials.data();
    const auto task = [&](int64_t index, int thread) {
      run_task(index, workspace.data() + thread * space, workspace.data() + thread * space + b_space);
    };
    if (parallel_) {
      backend_.threads().for_tasks(tasks, task);
    } else {
      for (int64_t index = 0; index < tasks; ++index) task(index, 0);
    }
    if (splits_ > 1) add_partials();
  }

 private:
  using Offsets = std::array<int64_t, most_depth>;
  static constexpr int64_t group = GemmLoops<T>::group;

  /// Whether to fill the registers along the depth: where the columns would leave them mostly empty, or a few
  /// rows are not worth transposing B for.
  bool suits_dots(bool b_along_depth) const {
    const int64_t run = p_.depth.inner().size;
    if (p_.depth.inner().strides[0] != 1 || run < loops_.lanes) return false;
    const int64_t registers = ceil_div(run, loops_.lanes) * (k_ / run);
    constexpr int64_t lane_sum = 4;  // What adding up a register's lanes costs, in multiplications.
    return (n_ < loops_.lanes && 3 * n_ * (registers + lane_sum) < 2 * k_) ||
           (b_along_depth && m_ <= 8 && registers >= 2);
  }

  /// This fixes the order of the sums, so it must not look at the number of threads.
  void cut_depth() {
    // A small result of a long sum, such as a filter's gradient, has too few tiles to share out.
    const int64_t tiles = p_.batch.count() * ceil_div(m_, most_rows) * ceil_div(n_, loops_.block_columns);
    splits_ = k_ < 2 * most_depth || p_.accumulate
                  ? 1
                  : static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(
                        std::max<int64_t>(std::min(32 / tiles, k_ / most_depth), 1))));
    split_depth_ = ceil_div(k_, splits_);
    const int64_t width = round_up(std::min(n_, loops_.block_columns), loops_.panel);
    block_depth_ = even_part(split_depth_, std::min(most_depth, loops_.block_elements / width));
  }

  void cut_for_threads() {
    constexpr double least_work = 200e3;  // Multiplications: a few microseconds.
    const double work = static_cast<double>(p_.batch.count() * m_ * n_) * static_cast<double>(k_ + 8);
    const int threads = backend_.threads().threads();
    parallel_ = threads > 1 && work >= 2 * least_work;
    task_rows_ = m_;
    task_columns_ = even_part(n_, loops_.block_columns, loops_.panel);
    if (!parallel_) return;
    // Large products get spare tasks, which even out threads of unequal speed.
    const auto wanted = static_cast<int64_t>(
        std::min(work / least_work, threads * (work > 100 * least_work * threads ? 4.0 : 1.0)));
    const int64_t others = p_.batch.count() * splits_;
    int64_t row_parts = 1;
    int64_t column_parts = ceil_div(n_, task_columns_);
    const auto tasks = [&] { return others * row_parts * column_parts; };
    while (tasks() < wanted || (tasks() < 4 * wanted && tasks() % threads != 0)) {
      // Cutting the columns repeats no packing, so it comes first unless the rows are far more.
      const bool columns_left = column_parts < ceil_div(n_, loops_.panel);
      if (columns_left && m_ / row_parts <= 4 * (n_ / column_parts)) {
        ++column_parts;
      } else if (m_ / row_parts >= 24) {
        ++row_parts;
      } else {
        break;
      }
    }
    task_rows_ = round_up(ceil_div(m_, row_parts), m_ / row_parts >= 240 ? 24 : 2);
    task_columns_ = round_up(ceil_div(n_, column_parts), loops_.panel);
  }

  /// Takes one digit off a task's number.
  static int64_t next_digit(int64_t& index, int64_t base) {
    if (base == 1) return 0;
    const int64_t digit = index % base;
    index /= base;
    return digit;
  }

  void run_task(int64_t index, T* packed_b, T* packed_a) const {
    const int64_t column = next_digit(index, ceil_div(n_, task_columns_)) * task_columns_;
    const int64_t first_row = next_digit(index, ceil_div(m_, task_rows_)) * task_rows_;
    T* partial = splits_ > 1 ? partials_ + index * m_ * n_ : nullptr;
    const int64_t first_k = next_digit(index, splits_) * split_depth_;
    const auto [a_offset, b_offset, c_offset, bias_offset] = p_.batch.at(index);
    const int64_t end_row = std::min(m_, first_row + task_rows_);
    const int64_t end_k = std::min(k_, first_k + split_depth_);

    // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
    Offsets a_depth;
    Offsets packed_depth;
    Offsets b_depth;
    std::array<int64_t, most_rows> a_rows;
    std::array<int64_t, most_rows> c_rows;
    // NOLINTEND(cppcoreguidelines-pro-type-member-init)
    GemmBlock<T> block{};
    block.columns = std::min(task_columns_, n_ - column);
    block.a = packs_a_ ? packed_a : p_.a + a_offset;
    block.a_rows = a_rows.data();
    block.a_depth = packs_a_ ? packed_depth.data() : a_depth.data();
    block.c = (partial != nullptr ? partial : p_.c + c_offset) + column;
    block.c_rows = c_rows.data();
    block.bias = p_.bias != nullptr && first_k == 0 ? p_.bias + bias_offset + column : nullptr;
    for (int64_t k = 0; packs_a_ && k < block_depth_; ++k)
      packed_depth[static_cast<std::size_t>(k)] = k * group;

    // An empty sum still writes its zeros.
    for (int64_t k = first_k; k < end_k || k == first_k; k += block_depth_) {
      block.depth = std::min(block_depth_, end_k - k);
      block.accumulate = k > first_k || p_.accumulate;
      place_b(block, p_.b + b_offset + column * p_.b_column_stride, k, b_depth, packed_b);
      p_.depth.list(0, k, block.depth, a_depth.data());
      for (int64_t row = first_row; row < end_row; row += loops_.block_rows) {
        block.rows = std::min(loops_.block_rows, end_row - row);
        if (packs_a_) {
          loops_.pack_groups(p_.a + a_offset + row, a_depth.data(), block.depth, block.rows, packed_a);
          for (int64_t r = 0; r < block.rows; ++r)
            a_rows[static_cast<std::size_t>(r)] = r / group * group * block.depth + r % group;
        } else {
          p_.rows.list(0, row, block.rows, a_rows.data());
        }
        if (partial == nullptr) p_.rows.list(1, row, block.rows, c_rows.data());
        for (int64_t r = 0; partial != nullptr && r < block.rows; ++r)
          c_rows[static_cast<std::size_t>(r)] = (row + r) * n_;
        if (dots_) {
          const int64_t run = p_.depth.inner().size;
          backend_.loops<DotLoops<T>>().multiply(block, run - k % run, run);
        } else {
          loops_.multiply(block);
        }
        if (partial == nullptr && k + block_depth_ >= end_k)
          p_.activate(block.c, block.c_rows, block.rows, block.columns);
      }
    }
  }

  /// Points `block` at its rows of B from `first_k` on, packing them unless they can be read in place.
  void place_b(GemmBlock<T>& block, const T* b, int64_t first_k, Offsets& offsets, T* packed) const {
    if (packs_b_ || indexes_b_) p_.depth.list(1, first_k, block.depth, offsets.data());
    if (!packs_b_) {
      block.b_depth_stride = p_.depth.inner().strides[1];
      block.b_panel_stride = dots_ ? p_.b_column_stride : loops_.panel;
      block.b_depth = indexes_b_ ? offsets.data() : nullptr;
      block.b = indexes_b_ ? b : b + first_k * block.b_depth_stride;
      return;
    }
    block.b = packed;
    if (dots_) {
      block.b_panel_stride = block.depth;
      for (int64_t j = 0; j < block.columns; ++j, b += p_.b_column_stride) {
        for (int64_t k = 0; k < block.depth; ++k) *packed++ = b[offsets[static_cast<std::size_t>(k)]];
      }
      return;
    }
    block.b_depth_stride = std::min(loops_.panel, round_up(block.columns, loops_.lanes));
    block.b_panel_stride = block.depth * block.b_depth_stride;
    for (int64_t column = 0; column < block.columns; column += loops_.panel, packed += block.b_panel_stride) {
      pack_panel(backend_, b + column * p_.b_column_stride, offsets.data(), block.depth,
                 std::min(loops_.panel, block.columns - column), p_.b_column_stride, packed,
                 block.b_depth_stride);
    }
  }

  void add_partials() const {
    backend_.threads().for_ranges(p_.batch.count() * m_, n_ * splits_, [&](int64_t begin, int64_t end) {
      std::array<int64_t, 32> offsets{};
      for (int64_t split = 0; split < splits_; ++split)
        offsets[static_cast<std::size_t>(split)] = split * m_ * n_;
      for (int64_t i = begin; i < end; ++i) {
        const int64_t batch = i / m_;
        const int64_t row = i % m_;
        T* c = p_.c + p_.batch.at(batch)[2] + p_.rows.at(row)[1];
        backend_.loops<ReduceLoops<T>>().fold_rows(Fold::sum, partials_ + (batch * splits_ * m_ + row) * n_,
                                                   offsets.data(), splits_, n_, c);
        p_.activate(c, n_);
      }
    });
  }

  CpuBackend& backend_;
  const GemmLoops<T>& loops_;
  const Product<T>& p_;
  int64_t m_;
  int64_t n_;
  int64_t k_;

  int64_t splits_ = 1;
  int64_t split_depth_ = 0;
  int64_t block_depth_ = 0;
  int64_t task_rows_ = 0;
  int64_t task_columns_ = 0;
  bool parallel_ = false;
  bool packs_a_ = false;
  bool packs_b_ = false;
  bool indexes_b_ = false;
  bool dots_ = false;
  T* partials_ = nullptr;
};

}  // namespace

template <class T>
void multiply_as_given(CpuBackend& backend, const Product<T>& product) {
  Gemm<T>(backend, product).run();
}

template void multiply_as_given(CpuBackend&, const Product<float>&);
template void multiply_as_given(CpuBackend&, const Product<double>&);

}  // namespace reel::cpu_backend
