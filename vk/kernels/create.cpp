#include <bit>

#include <reel/kernels/create.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

void fill(const kernels::Fill& kernel, const KernelCall& call) {
  in_pieces({call.outputs.data()}, [&](Inputs piece) {
    const Tensor& y = piece[0];
    const bool packed = packs(y.size(), {&y});
    const std::array values{kernel.value, kernel.value, kernel.value, kernel.value};
    alignas(double) std::array<std::byte, 16> bytes{};
    detail::convert(DType::float64, values.data(), y.dtype(), bytes.data(), packed ? 4 : 1);
    const auto bits = std::bit_cast<std::array<std::uint32_t, 4>>(bytes);
    Launch(kernels::Fill::name, y, spirv::fill, {.pattern = {bits[0], bits[1], bits[2], bits[3]}})
        .packed(packed)
        .store(y);
  });
}

}  // namespace

void add_create_kernels(KernelTable& table) { table.add<kernels::Fill>(fill, {.dtypes = movable}); }

}  // namespace reel::vk
