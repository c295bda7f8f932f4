#include "program.hpp"

#include <algorithm>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/widened.hpp>
#include <reel/ops.hpp>

namespace reel::io::onnx {
namespace {

bool is_computed_with(char letter) {
  return letter != 'h' && letter != 'm' && letter != 'q' && letter != 'i';
}

bool is_broadcast(char letter) {
  return letter == 'x' || letter == 'v' || letter == 'b' || letter == 'c' || letter == 'f';
}

bool on_gpu(const Tensor& x) { return !storage::backend(x).info().host_memory; }

/// The input that a step's results take their type from.
const Value* typed_input(const Step& step, const Call& call) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (is_computed_with(step.letters[i]) && step.letters[i] != 'c' && call.has(i)) return &call.inputs[i];
  }
  return nullptr;
}

/// Shapes and integer constants start on the host, and what follows from those alone stays there, so that
/// reading it waits for no GPU. Arithmetic in int64 goes there too, since a GPU has none.
bool runs_on_host(const Step& step, const Call& call, const Value* typed) {
  if (typed != nullptr && typed->tensor.dtype() == DType::int64 && (step.traits & moves) == 0) return true;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const bool counts = is_computed_with(step.letters[i]) || step.letters[i] == 'i';
    if (counts && call.has(i) && call[i].device() != cpu()) return false;
  }
  return (step.traits & random) == 0;
}

void make_channels_last(Value& value, int rank) {
  if (value.channels_last && value.tensor.rank() == rank) return;
  value.make_channels_first();
  const Shape& shape = value.tensor.shape();
  if (shape.size() < rank && shape.product() == 1) return;
  if (shape.size() < rank)
    value.tensor = reshape(value.tensor, Dims::filled(rank - shape.size(), 1).concat(shape));
  value.tensor = moveaxis(value.tensor, 1, -1);
  value.channels_last = true;
}

void arrange(const Step& step, Call& call) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs[i].groups != 0 && (i > 0 || (step.traits & as_it_is) == 0))
      call.inputs[i].make_channels_first();
  }
  const auto follows = [&](std::size_t i) {
    return call.has(i) && ((step.traits & any_layout) != 0 ? is_broadcast(step.letters[i])
                                                           : (step.traits & image) != 0 && i == 0);
  };
  int rank = 0;
  int rank_with_channels_last = -1;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!follows(i)) continue;
    rank = std::max(rank, call[i].rank());
    if (call.inputs[i].channels_last)
      rank_with_channels_last = std::max(rank_with_channels_last, call[i].rank());
  }
  call.channels_last = (step.traits & image) != 0 || rank_with_channels_last == rank;
  for (std::size_t i = (step.traits & as_it_is) != 0 ? 1 : 0; i < call.inputs.size(); ++i) {
    if (call.channels_last && follows(i)) {
      make_channels_last(call.inputs[i], rank);
    } else if (step.letters[i] != 'm' && step.letters[i] != 'q') {
      call.inputs[i].make_channels_first();
    }
  }
}

Values execute(const Step& step, Call& call) {
  const Value* typed = typed_input(step, call);
  const Type type = typed != nullptr ? typed->type : Type::undefined;
  const Device device = call.run.device == cpu() || runs_on_host(step, call, typed) ? cpu() : call.run.device;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs[i].sequence && step.letters[i] != 'q')
      reject("input ", i, " is a sequence; expected a tensor");
    if (is_computed_with(step.letters[i]) && call.has(i)) call.inputs[i].tensor = call[i].to(device);
    const bool stays_half = ((step.traits & reads_halves) != 0 && i < 2) || step.letters[i] == 'm';
    if (!stays_half) call.inputs[i].tensor = detail::widened(std::move(call.inputs[i].tensor));
  }
  arrange(step, call);
  const DeviceScope scope(device);
  Values results = step.function(call);
  for (Value& result : results) {
    result.channels_last |= call.channels_last;
    if (!result.tensor.defined()) continue;
    const DType dtype = result.tensor.dtype();
    if (result.type == Type::undefined)
      result.type = dtype == DType::boolean || type == Type::undefined ? type_of(dtype) : type;
    if (dtypes::halves.contains(dtype) && dtype == info_of(result.type).stored.dtype) continue;
    result.tensor = (step.traits & moves) != 0 ? cast(std::move(result.tensor), info_of(result.type).held)
                                               : conformed(std::move(result.tensor), result.type);
  }
  return results;
}

}  // namespace

Shape Value::shape() const {
  if (groups != 0) return {tensor.shape(0), groups, tensor.size() / tensor.shape(0) / groups};
  Shape sizes = tensor.shape();
  if (channels_last) std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  return sizes;
}

void Value::make_channels_first() {
  if (std::exchange(channels_last, false) && tensor.defined()) tensor = moveaxis(tensor, -1, 1);
  if (groups != 0) tensor = reshape(tensor, {tensor.shape(0), std::exchange(groups, 0), -1});
}

const Tensor& Call::operator[](std::size_t i) const {
  static const Tensor none;
  return i < inputs.size() ? inputs[i].tensor : none;
}

Tensor Call::indices(std::size_t i, const Dims& sizes) const {
  constexpr std::int64_t beyond = INT32_MAX;
  Tensor given = (*this)[i];
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size >= beyond; }))
    reject("shape ", sizes, " is too large to index");
  // A GPU cannot compare int64, but can tell by its float whether it fits.
  given = on_gpu(given) ? where(abs(cast(given, DType::float32)) < beyond, cast(given, DType::int32), beyond)
                        : cast(clip(cast(given, DType::int64), -beyond, beyond), DType::int32);
  const Operand size =
      sizes.size() == 1 ? Operand(sizes[0]) : tensor(std::span(sizes), {DType::int32, given.device()});
  return where((given < 0) & (given + size >= 0), given + size, given).to(default_device());
}

int Call::axis(std::int64_t of_value) const {
  const int resolved = resolve_axis(of_value, inputs.at(0).shape(), "the axis");
  return !channels_last || resolved == 0 ? resolved : resolved == 1 ? (*this)[0].rank() - 1 : resolved - 1;
}

Tensor Call::channels_first(const Tensor& y) {
  return std::exchange(channels_last, false) ? moveaxis(y, -1, 1) : y;
}

Values Program::operator()(Run& run, Values arguments) const {
  Values slots(schedule.slots);
  const auto read = [&](const Schedule::Read& from) {
    return from.last ? std::move(slots[from.slot]) : slots[from.slot];
  };
  for (const auto [index, slot] : schedule.arguments) {
    if (index > 0) slots[slot] = std::move(arguments.at(index - 1));
  }
  Call call{run};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Schedule::Read& from : schedule.steps[i].reads)
      (call.inputs.size() < steps[i].letters.size() ? call.inputs : call.captured).push_back(read(from));
    within(steps[i].label, [&] {
      Values results = execute(steps[i], call);
      for (const auto [index, slot] : schedule.steps[i].writes) {
        if (index >= results.size()) reject("it has no result ", index);
        slots[slot] = std::move(results[index]);
      }
    });
    call.inputs.clear();
    call.captured.clear();
  }
  Values results;
  for (const Schedule::Read& from : schedule.results) results.push_back(read(from));
  return results;
}

}  // namespace reel::io::onnx
