// A Jacobian is a linear map, batched over the vectors of a basis.

#include <algorithm>
#include <functional>

#include <reel/detail/message.hpp>
#include <reel/ops.hpp>
#include <reel/transforms.hpp>

#include "vmap/batch.hpp"
#include "vmap/map_samples.hpp"

namespace reel::detail {
namespace {

constexpr std::string_view jacobian_op = "jacobian";

/// The directions are taken in parts, so that no tensor on the way has more elements than this.
constexpr std::int64_t max_batched_elements = 1 << 22;

std::int64_t total_size(std::span<const Tensor> tensors) {
  std::int64_t total = 0;
  for (const Tensor& x : tensors) total += x.size();
  return total;
}

/// What the linear `map` gives for each unit vector of `space`, flattened: `[directions, elements]` each.
std::vector<Tensor> images_of_basis(const Function& map, std::span<const Tensor> space) {
  const auto image = [&](std::span<const Tensor> direction) {
    std::vector<Tensor> unit;
    unit.reserve(space.size());
    for (std::int64_t first = 0; const Tensor& x : space) {
      const Tensor positions = arange(first, first + x.size(), {DType::int32, x.device()});
      unit.push_back(cast(equal(reshape(positions, x.shape()), direction[0].to(x.device())), x.dtype()));
      first += x.size();
    }
    std::vector<Tensor> results = map(unit);
    for (Tensor& result : results) result = flatten(result);
    return results;
  };
  const Tensor directions = arange(total_size(space), {DType::int32, space[0].device()});
  return map_samples(image, {&directions, 1}, {true}, {.max_elements = max_batched_elements});
}

/// The rows of `images` that belong to `space[i]`.
Tensor rows_for(const Tensor& images, std::span<const Tensor> space, std::size_t i) {
  return space.size() == 1 ? images : slice(images, {total_size(space.first(i))}, {space[i].size()});
}

/// Only Reel's own backward rules are known to be linear in dy, and differentiable.
bool can_go_forward(const Linearization& call, std::span<const Tensor> x) {
  for (const TapeEntry* entry = call.tape().first(); entry != nullptr; entry = entry->next) {
    if (!is_built_in(*entry->type)) return false;
  }
  return std::ranges::all_of(
      x, [](const Tensor& argument) { return dtypes::floats.contains(argument.dtype()); });
}

/// The backward pass is the transposed Jacobian, so its own backward pass goes forward.
std::vector<Tensor> forward_images(Linearization& call, std::span<const Tensor> x) {
  std::vector<Tensor> dys;
  dys.reserve(call.values().size());
  for (const Tensor& y : call.values()) dys.push_back(zeros_like(y));
  Linearization transposed(std::bind_front(&Linearization::pull, &call), dys);
  return images_of_basis(std::bind_front(&Linearization::pull, &transposed), x);
}

void check_blocks(std::span<const Tensor> results, std::span<const Tensor> x) {
  for (const Tensor& y : results) {
    if (!dtypes::floats.contains(y.dtype()))
      fail(jacobian_op, "the result is ", y.dtype(), "; expected ", dtypes::floats);
    for (const Tensor& argument : x) {
      if (y.rank() + argument.rank() > max_rank) {
        fail(jacobian_op, "a result of shape ", y.shape(), " and an argument of shape ", argument.shape(),
             " make more than ", max_rank, " axes");
      }
    }
  }
}

}  // namespace

std::vector<Tensor> jacobian(const Function& f, std::span<const Tensor> x) {
  Linearization call(f, x);
  const std::span<const Tensor> y = call.values();
  check_blocks(y, x);
  const bool empty = total_size(x) == 0 || total_size(y) == 0;
  const bool forward = total_size(x) < total_size(y) && can_go_forward(call, x);
  const std::vector<Tensor> images = empty ? std::vector<Tensor>()
                                     : forward
                                         ? forward_images(call, x)
                                         : images_of_basis(std::bind_front(&Linearization::pull, &call), y);
  std::vector<Tensor> blocks;
  for (std::size_t row = 0; row < y.size(); ++row) {
    for (std::size_t column = 0; column < x.size(); ++column) {
      const Shape shape = y[row].shape().concat(x[column].shape());
      const Tensor block = empty     ? zeros(shape, {x[column].dtype(), x[column].device()})
                           : forward ? contiguous(transpose(rows_for(images[row], x, column)))
                                     : contiguous(rows_for(images[column], y, row));
      blocks.push_back(cast(reshape(block, shape), x[column].dtype()).to(x[column].device()));
    }
  }
  return blocks;
}

}  // namespace reel::detail
