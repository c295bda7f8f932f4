#include <reel/default_float.hpp>

#include <reel/detail/message.hpp>

namespace reel {
namespace {

constinit thread_local DType scoped_float = DType::float32;

}  // namespace

DType default_float() noexcept { return scoped_float; }

FloatScope::FloatScope(DType dtype) : previous_(scoped_float) {
  if (!dtypes::floats.contains(dtype))
    detail::fail("FloatScope", "the dtype is ", dtype, "; expected ", dtypes::floats);
  scoped_float = dtype;
}

FloatScope::~FloatScope() { scoped_float = previous_; }

}  // namespace reel
