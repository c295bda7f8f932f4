#include <reel/nn/parameter.hpp>

#include <utility>

namespace reel::nn {
namespace {

/// Each initializer gets a generator of its own, so that how much it draws affects no other.
Tensor draw(const Initializer& initializer, const Shape& shape, RandomOptions options, Generator& parent) {
  Generator own = parent.split();
  options.generator = &own;
  return initializer(shape, options);
}

/// The id of the value itself, which changes whenever the value does; a read may have a new one each time.
std::uint64_t value_id(const Variable& variable) {
  std::uint64_t id = 0;
  variable.update([&](const Tensor& value) { id = value.id(); });
  return id;
}

}  // namespace

Parameter::Parameter(const Shape& shape, Initializer initializer)
    : Variable(draw(initializer, shape, {}, default_generator())),
      initializer_(std::move(initializer)),
      drawn_id_(value_id(*this)) {}

void Parameter::initialize(Initializer initializer) {
  assign(draw(initializer, shape(), {dtype(), device()}, default_generator()));
  initializer_ = std::move(initializer);
  drawn_id_ = value_id(*this);
}

void Parameter::redraw_if_untouched(Generator& generator) {
  if (value_id(*this) != drawn_id_) {
    generator.split();  // The parameters after this one are drawn as if it had been.
    return;
  }
  assign(draw(initializer_, shape(), {dtype(), device()}, generator));
  drawn_id_ = value_id(*this);
}

}  // namespace reel::nn
