#include <reel/kernels/cast.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

static_assert(static_cast<int>(DType::int64) == 3 && static_cast<int>(DType::complex64) == 8,
              "spirv/cast.comp knows the dtypes by number");

void cast(const kernels::Cast& /*kernel*/, const KernelCall& call) {
  in_pieces({call.outputs.data(), &call.inputs[0]}, [](Inputs piece) {
    const Tensor& y = piece[0];
    const Tensor& x = piece[1];
    Launch(kernels::Cast::name, y, spirv::cast,
           {.x = x, .from = x.dtype(), .to = y.dtype(), .from_bytes = size_of(x.dtype())})
        .store(y);
  });
}

}  // namespace

void add_cast_kernels(KernelTable& table) {
  constexpr DTypeSet others{DType::boolean, DType::uint8,    DType::int64,
                            DType::float16, DType::bfloat16, DType::complex64};
  table.add<kernels::Cast>(cast, {.dtypes = numbers | others});
}

}  // namespace reel::vk
