#include <reel/kernels/scan.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

constexpr std::string_view scan_op = kernels::Scan::name;

/// The factors of a scan: `values` times 2 to the power of `exponents`. Both may be absent, or the second.
struct Factors {
  Tensor values{};
  Tensor exponents{};
};

void scan(const kernels::Scan& kernel, const Factors& a, const Tensor& b, const Tensor& y) {
  constexpr std::int64_t chunk_size = 64;
  const std::int64_t size = y.shape()[kernel.axis];
  const std::int64_t inner = y.strides()[kernel.axis];
  const std::int64_t chunks = ceil_div(size, chunk_size);
  const TensorSpec summary{{y.size() / size / inner, chunks, inner}, y.dtype()};
  const auto pass = [&](const Tensor& carries, const Tensor& values, const Factors& products,
                        bool summing_up) {
    Launch(scan_op, y, is_real(scan_op, y.dtype()) ? spirv::scan : spirv::scan_int,
           {.a = a.values,
            .b = b,
            .carries = carries,
            .y = values,
            .products = products.values,
            .a_exponents = a.exponents,
            .product_exponents = products.exponents,
            .chunks = chunks,
            .inner = inner,
            .size = size,
            .chunk_size = chunk_size,
            .exclusive = kernel.exclusive,
            .reverse = kernel.reverse,
            .summing_up = summing_up})
        .run(summary.shape.product(), chunk_size * element_cost);
  };
  Tensor carries;
  if (chunks > 1) {
    const Tensor ends = b.defined() ? scratch(scan_op, y, summary) : Tensor();
    Factors products;
    if (a.values.defined())
      products = {scratch(scan_op, y, summary), scratch(scan_op, y, {summary.shape, DType::int32})};
    pass({}, ends, products, true);
    carries = scratch(scan_op, y, summary);
    scan({.axis = 1}, products, ends, carries);
  }
  pass(carries, y, {}, false);
}

void scan_kernel(const kernels::Scan& kernel, const KernelCall& call) {
  scan(kernel, {optional(call.inputs, 0)}, optional(call.inputs, 1), call.outputs[0]);
}

}  // namespace

void add_scan_kernels(KernelTable& table) { table.add<kernels::Scan>(scan_kernel, {.dtypes = numbers}); }

}  // namespace reel::vk
