// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <cstdint>

#include "areas.hpp"

namespace compat {
namespace {

void grids() {
  EXPECT(has(reel::arange(2), {0, 1}) && has(reel::arange(1, 3), {1, 2}) &&
         has(reel::arange(0, 1, 0.5), {0, 0.5}));
  EXPECT(has(reel::linspace(0, 1, 3), {0, 0.5, 1}) && has(reel::eye(2), {1, 0, 0, 1}));
  EXPECT(has(one_hot(tensor({1}), 2, {.on = 5, .off = 1, .dtype = DType::int32, .axis = 0}), {1, 5}));
  const Tensor v = tensor({1.F, 2.F});
  EXPECT(has(diag(counting({2, 2}), 1), {1}) && same(tensor_diag(v), diag(v)));
  EXPECT(has(reel::meshgrid({v, v}, {.indexing = reel::GridIndexing::xy})[0], {1, 2, 1, 2}));
  EXPECT(has(reel::meshgrid({v, v}, {.indexing = reel::GridIndexing::ij})[0], {1, 1, 2, 2}));
}

void views() {
  const Tensor x = counting({2, 3});
  EXPECT(identity(x).id() != x.id() && same(stop_gradient(x), x) && same(ensure_shape(x, {-1, 3}), x));
  EXPECT(shaped(reshape(x, {-1, 2}), {3, 2}) && shaped(flatten(x, 0, -1), {6}) &&
         shaped(expand_dims(x, 1), {2, 1, 3}));
  EXPECT(same(squeeze(expand_dims(x)), x) && same(squeeze(expand_dims(x), 0), x));
  EXPECT(has(transpose(x), {0, 3, 1, 4, 2, 5}) && same(transpose(x, {1, 0}), swapaxes(x, 0, 1)));
  EXPECT(shaped(moveaxis(x, 0, 1), {3, 2}) && contiguous(transpose(x)).is_dense());
  EXPECT(shaped(broadcast_to(x, {4, 2, 3}), {4, 2, 3}) &&
         has(broadcast_args(tensor({2, 1}), tensor({3})), {2, 3}));
  EXPECT(has(slice(x, {1, 1}, {1, -1}), {4, 5}) && has(flip(x, 0), {3, 4, 5, 0, 1, 2}) &&
         shaped(tile(x, {2, 1}), {4, 3}));

  using Kind = reel::Subscript::Kind;
  const reel::Range range{.start = 0, .stop = 3, .step = 2};
  EXPECT(same(index(x, {-1, reel::ellipsis, range, reel::new_axis}), tensor({{3.F}, {5.F}})));
  EXPECT(reel::Subscript(2).kind() == Kind::integer && reel::Subscript(2).position() == 2);
  EXPECT(reel::Subscript(range).kind() == Kind::range && reel::Subscript(range).range().step == 2);
  EXPECT(reel::ellipsis.kind() == Kind::ellipsis && reel::new_axis.kind() == Kind::new_axis);
}

void joining() {
  const Tensor x = counting({3});
  EXPECT(has(reel::concat({x, x}), {0, 1, 2, 0, 1, 2}) && has(reel::stack({x, x}, 1), {0, 0, 1, 1, 2, 2}));
  EXPECT(split(x, 3).size() == 3 && split(x, {3}).size() == 1 && has(unstack(x)[2], {2}));
  EXPECT(has(split(x, std::vector<std::int64_t>{1, -1}, 0)[1], {1, 2}) &&
         has(reel::add_n({x, x}), {0, 2, 4}));
  const reel::Margin margin{.before = 1, .after = 0};
  EXPECT(has(pad(x, {margin}, {.mode = reel::PadMode::constant, .value = 7}), {7, 0, 1, 2}));
  EXPECT(has(pad(x, {margin}, {.mode = reel::PadMode::reflect}), {1, 0, 1, 2}));
  EXPECT(has(pad(x, {{0, 1}}, {.mode = reel::PadMode::symmetric}), {0, 1, 2, 2}));
}

void indexing() {
  const Tensor x = counting({2, 3});
  const Tensor places = tensor({{1}, {0}});
  EXPECT(has(gather(x, places, {.axis = 1, .batch_dims = 1}), {1, 3}) &&
         has(take_along_axis(x, places, 1), {1, 3}));
  EXPECT(same(gather_nd(x, places), flip(x, 0)) && same(scatter_nd(places, x, {2, 3}), flip(x, 0)));
  EXPECT(has(tensor_scatter_update(x, tensor({{0, 1}}), tensor({9.F})), {0, 9, 2, 3, 4, 5}));
  EXPECT(has(unsorted_segment_sum(x, tensor({0, 0}), 1), {3, 5, 7}));
  EXPECT(has(bincount(tensor({1, 1}), 2, {.weights = tensor({2.F, 3.F}), .binary = false}), {0, 5}));
  EXPECT(has(argwhere(x > 4), {1, 2}) && has(boolean_mask(x, tensor({true, false, false}), 1), {0, 3}));

  const Tensor list = tensor({5, 3, 5});
  const auto [distinct, inverse] = unique(list);
  EXPECT(has(distinct, {5, 3}) && same(gather(unique(list).values, inverse), list) &&
         same(unique(list).inverse, inverse));
  const auto [kept, positions] = setdiff1d(list, tensor({5}));
  const reel::SetDifference difference{.values = kept, .indices = positions};
  EXPECT(has(difference.values, {3}) && has(difference.indices, {1}));
}

void sorting() {
  const Tensor x = tensor({2.F, 9.F, 4.F});
  EXPECT(has(sort(x, 0, {.descending = true}), {9, 4, 2}) && has(argsort(x), {0, 2, 1}));
  const auto [least, where] = top_k(x, 2, {.axis = 0, .largest = false});
  EXPECT(has(least, {2, 4}) && has(where, {0, 2}) && has(top_k(x).values, {9}) && has(top_k(x).indices, {1}));
  EXPECT(has(in_top_k(x, tensor(2), 2), {1}));
  EXPECT(has(searchsorted(sort(x), tensor({4.F}), {.side = reel::Side::left}), {1}));
  EXPECT(has(searchsorted(sort(x), tensor({4.F}), {.side = reel::Side::right}), {2}));
}

void sparse_and_ragged() {
  const reel::SparseTensor sparse{.indices = tensor({{1, 0}}), .values = tensor({5.F}), .shape = {2, 2}};
  EXPECT(has(sparse_to_dense(sparse, 1), {1, 1, 5, 1}) && has(sparse_reshape(sparse, {4}).indices, {2}));
  const reel::FilledRows rows = sparse_fill_empty_rows(sparse, 3);
  const auto& [filled, was_empty, positions] = rows;
  EXPECT(has(filled.values, {3, 5}) && has(was_empty, {1, 0}) && has(positions, {1}));
  EXPECT(rows.filled.shape == sparse.shape && same(rows.was_empty, was_empty) &&
         same(rows.positions, positions));
  EXPECT(has(sparse_segment_sum(counting({3}), tensor({1, 2}), tensor({0, 0})), {3}));
  EXPECT(has(sparse_segment_mean(counting({3}), tensor({1, 2}), tensor({0, 0})), {1.5}));

  const reel::RaggedTensor ragged{.splits = {ragged_splits(tensor({0, 0, 1}), 2)}, .values = counting({3})};
  EXPECT(has(ragged_to_dense(ragged, -1, {2, 2}), {0, 1, 2, -1}) &&
         has(ragged_gather(ragged, tensor({1})).values, {2}));
  EXPECT(has(ragged_range(tensor(0), tensor({1, 2}), tensor(1)).values, {0, 0, 1}));
}

}  // namespace

void use_array_ops() {
  grids();
  views();
  joining();
  indexing();
  sorting();
  sparse_and_ragged();
}

}  // namespace compat
