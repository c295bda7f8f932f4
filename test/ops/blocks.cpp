#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Images");

using std::int64_t;

/// The two sides of a move between space and batch.
struct Blocks {
  Shape space;
  Shape block;
  std::vector<Margin> margins;

  Margin margin(int i) const { return margins.empty() ? Margin() : margins[static_cast<std::size_t>(i)]; }

  Shape batched() const {
    Shape shape = space;
    shape[0] *= block.product();
    for (int i = 0; i < block.size(); ++i)
      shape[1 + i] = (shape[1 + i] + margin(i).before + margin(i).after) / block[i];
    return shape;
  }

  /// Where an element of the space is among the batches.
  Index place(Index index) const {
    int64_t within = 0;
    for (int i = 0; i < block.size(); ++i) {
      const int64_t padded = index[1 + i] + margin(i).before;
      within = within * block[i] + padded % block[i];
      index[1 + i] = padded / block[i];
    }
    index[0] += within * space[0];
    return index;
  }
};

std::vector<Blocks> examples() {
  return {{{1, 4, 6, 2}, {2, 3}, {}},
          {{2, 3, 4, 2}, {2, 3}, {{1, 0}, {0, 2}}},
          {{2, 5}, {3}, {{2, 2}}},
          {{2, 3, 2, 5, 2}, {2, 1, 3}, {{0, 1}, {0, 0}, {1, 0}}},
          {{2, 2, 2, 1, 3, 2, 2, 4}, {2, 2, 1, 3, 1, 2, 2}, {}},
          {{2, 3}, {}, {}},
          {{0, 4, 2}, {2}, {}}};
}

REEL_RECORD(space_to_batch, .tfjs = "spaceToBatchND", .torch = "-") {
  for (const Blocks& b : examples()) {
    record.check(
        {real(b.space)}, [=](Tensors x) { return space_to_batch(x[0], b.block, b.margins); },
        [=](Arrays x) {
          Array y(b.batched(), 0);
          for_each_index(b.space, [&](const Index& i) { y[b.place(i)] = x[0][i]; });
          return y;
        });
  }
  record.refuses("space_to_batch: the block [2] does not divide the padded shape [1, 5]",
                 [] { return space_to_batch(zeros({1, 4}), {2}, {{1, 0}}); });
  record.refuses("space_to_batch: the block is [0]", [] { return space_to_batch(zeros({1, 4}), {0}); });
  record.refuses("expected rank 3 or more", [] { return space_to_batch(zeros({1, 4}), {2, 2}); });
  record.refuses("there are 1 margins", [] { return space_to_batch(zeros({1, 4, 4}), {2, 2}, {{0, 0}}); });
  record.refuses("space_to_batch: the margin [-2, 0]",
                 [] { return space_to_batch(zeros({1, 4}), {2}, {{-2, 0}}); });
}

REEL_RECORD(batch_to_space, .tfjs = "batchToSpaceND", .torch = "-") {
  for (const Blocks& b : examples()) {
    record.check(
        {real(b.batched())}, [=](Tensors x) { return batch_to_space(x[0], b.block, b.margins); },
        [=](Arrays x) { return tabulate(b.space, [&](const Index& i) { return x[0][b.place(i)]; }); });
  }
  record.refuses("batch_to_space: the batch of shape [3, 2] is not a multiple",
                 [] { return batch_to_space(zeros({3, 2}), {2}); });
  record.refuses("batch_to_space: the crop [3, 2] does not fit axis 1",
                 [] { return batch_to_space(zeros({2, 2}), {2}, {{3, 2}}); });
}

/// Calls `add` with the options, the shapes of both sides, and where an element of the space is in the depth.
template <class F>
void for_depth_examples(int64_t block, const F& add) {
  for (const DataFormat format : {DataFormat::channels_last, DataFormat::channels_first}) {
    const bool last = format == DataFormat::channels_last;
    const auto arrange = [=](const Dims& d) { return last ? d : Dims{d[0], d[3], d[1], d[2]}; };
    const auto place = [=](const Index& given) {
      const Index i = last ? given : Index{given[0], given[2], given[3], given[1]};
      return arrange({i[0], i[1] / block, i[2] / block, (i[1] % block * block + i[2] % block) * 2 + i[3]});
    };
    add(DepthOptions{format}, arrange({2, 2 * block, 3 * block, 2}), arrange({2, 2, 3, 2 * block * block}),
        place);
  }
}

REEL_RECORD(space_to_depth, .torch = "F.pixel_unshuffle") {
  for (const int64_t block : {2, 3, 1}) {
    for_depth_examples(block, [&](DepthOptions options, const Shape& space, const Shape& depth, auto place) {
      record.check(
          {real(space)}, [=](Tensors x) { return space_to_depth(x[0], block, options); },
          [=](Arrays x) {
            Array y(depth, 0);
            for_each_index(space, [&](const Index& i) { y[place(i)] = x[0][i]; });
            return y;
          });
    });
  }
  record.refuses("space_to_depth: a block of 2 does not divide the height 4 and the width 3",
                 [] { return space_to_depth(zeros({1, 4, 3, 1}), 2); });
  record.refuses("expected rank 4", [] { return space_to_depth(zeros({4, 4, 1}), 2); });
}

REEL_RECORD(depth_to_space, .tfjs = "depthToSpace", .torch = "F.pixel_shuffle") {
  for (const int64_t block : {2, 3, 1}) {
    for_depth_examples(block, [&](DepthOptions options, const Shape& space, const Shape& depth, auto place) {
      record.check(
          {real(depth)}, [=](Tensors x) { return depth_to_space(x[0], block, options); },
          [=](Arrays x) { return tabulate(space, [&](const Index& i) { return x[0][place(i)]; }); });
    });
  }
  record.refuses("depth_to_space: there are 9 channels",
                 [] { return depth_to_space(zeros({1, 1, 1, 9}), 2); });
  record.refuses("too many elements", [] { return depth_to_space(zeros({1, 1, 1, 0}), int64_t{1} << 32U); });
}

}  // namespace
}  // namespace reel::test
