#include <reel/detail/message.hpp>
#include <reel/detail/tape.hpp>
#include <reel/grad_config.hpp>

namespace reel {
namespace {

using detail::fail;
using detail::TapeEntry;
using detail::TapeValue;

const TapeValue& at(const TapeEntry& entry, std::span<const TapeValue> values, const char* kind, int i) {
  if (static_cast<std::size_t>(i) >= values.size()) {
    fail<GradientError>(entry.type->name, "its grad config asks for ", kind, " ", i, ", but there are only ",
                        values.size());
  }
  return values[static_cast<std::size_t>(i)];
}

const Tensor& saved(const TapeEntry& entry, std::span<const TapeValue> values, const char* kind, int i) {
  const TapeValue& value = at(entry, values, kind, i);
  if (value.dims != nullptr && !value.saved.defined()) {
    fail<GradientError>(entry.type->name, "its grad config uses ", kind, " ", i,
                        " without asking to save it");
  }
  return value.saved;
}

}  // namespace

const Tensor& BackwardContext::input(int i) const {
  return saved(*state_.entry, state_.entry->inputs, "input", i);
}

const Tensor& BackwardContext::output(int i) const {
  return saved(*state_.entry, state_.entry->outputs, "output", i);
}

Shape BackwardContext::input_shape(int i) const {
  return at(*state_.entry, state_.entry->inputs, "input", i).shape();
}

DType BackwardContext::input_dtype(int i) const {
  return at(*state_.entry, state_.entry->inputs, "input", i).dtype;
}

Shape BackwardContext::output_shape(int i) const {
  return at(*state_.entry, state_.entry->outputs, "output", i).shape();
}

DType BackwardContext::output_dtype(int i) const {
  return at(*state_.entry, state_.entry->outputs, "output", i).dtype;
}

bool BackwardContext::has_input(int i) const {
  return i < input_count() && at(*state_.entry, state_.entry->inputs, "input", i).dims != nullptr;
}

void BackwardContext::give(int i, Tensor gradient) const noexcept {
  if (!wants(i)) return;
  state_.input_gradients[static_cast<std::size_t>(i)] = std::move(gradient);
  state_.wanted[static_cast<std::size_t>(i)] = false;
}

const void* BackwardContext::descriptor() const noexcept { return state_.entry->kernel; }

}  // namespace reel
