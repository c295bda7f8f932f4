#include <reel/precision.hpp>

#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>

namespace reel {
namespace {

constinit thread_local Precision scoped_precision = Precision::standard;

}  // namespace

Precision current_precision() noexcept { return scoped_precision; }

PrecisionScope::PrecisionScope(Precision precision) noexcept
    : previous_(std::exchange(scoped_precision, precision)) {}

PrecisionScope::~PrecisionScope() { scoped_precision = previous_; }

bool uses_matrix_units(const Device& device, Precision precision) {
  const DTypeSet operands = device.backend().info().matrix_unit_dtypes;
  return (precision == Precision::bfloat16 && operands.contains(DType::bfloat16)) ||
         (precision == Precision::float16 && operands.contains(DType::float16));
}

Precision parse_precision(std::string_view name) {
  if (name == "standard" || name == "default") return Precision::standard;
  if (name == "exact") return Precision::exact;
  if (name == "bfloat16") return Precision::bfloat16;
  if (name == "float16") return Precision::float16;
  detail::fail("parse_precision", "there is no level '", name,
               "'; expected standard, exact, bfloat16 or float16");
}

}  // namespace reel
