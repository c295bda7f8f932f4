#include <reel/kernels/fused.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <reel/ops/view.hpp>

#include "backend.hpp"
#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::Program;

constexpr std::string_view fuse_op = kernels::Fused::name;
static_assert(kernels::rows.size() <= 96, "spirv/fuse.comp has three words of bits for the rows");

/// What spirv/fuse.comp has the bindings and the shared memory for, and how long a thread may run.
constexpr int max_fused_inputs = 5;
constexpr std::size_t max_fused_results = 4;
constexpr int max_fused_slots = 32;
constexpr std::size_t max_fused_steps = 1024;

bool fits_shader(const Program& program) {
  return program.inputs <= max_fused_inputs && program.results.size() <= max_fused_results &&
         program.slot_count <= max_fused_slots && program.steps.size() <= max_fused_steps;
}

std::uint32_t slot_of(const Program& program, int value) {
  return static_cast<std::uint32_t>(program.slots[static_cast<std::size_t>(value)]);
}

/// The steps as the shader reads them, on the device.
Tensor encode(const Program& program, const Tensor& beside) {
  const std::int64_t size = 8 * std::ssize(program.steps);
  const detail::Scratch<std::uint32_t> words(storage::backend(beside).pool(), size);
  std::uint32_t* word = words.data();
  for (int value = program.inputs; const Program::Step& step : program.steps) {
    word[0] = static_cast<std::uint32_t>(step.formula);
    word[1] = slot_of(program, value++);
    word[2] = word[3] = 0;
    for (std::size_t k = 0; k < kernels::max_arity; ++k) {
      const bool number = step.operands[k] == Program::number;
      word[2] |= number ? 1U << k : 0;
      word[4 + k] = number ? std::bit_cast<std::uint32_t>(static_cast<float>(step.numbers[k]))
                           : slot_of(program, step.operands[k]);
    }
    word += 8;
  }
  VulkanBackend& backend = VulkanBackend::of(storage::backend(beside), fuse_op);
  return backend.code_store().get(backend, {words.data(), static_cast<std::size_t>(size)});
}

/// `piece` has the most results and then the most inputs. A result that the program lacks repeats its last.
void interpret(const Program& program, const Tensor& code, Inputs piece) {
  std::array<std::uint32_t, 3> used{};
  for (const Program::Step& step : program.steps) {
    const auto row = static_cast<std::size_t>(step.formula);
    used.at(row / 32) |= 1U << (row % 32);
  }
  const auto x = [&](int i) -> const Tensor& { return piece[static_cast<int>(max_fused_results) + i]; };
  const auto slot = [&](std::size_t i) {
    return slot_of(program, program.results[std::min(i, program.results.size() - 1)]);
  };
  const Tensor& y = piece[0];
  const Walk walk(y.shape(), x(0), x(1), x(2), x(3), x(4));
  const std::int64_t slots = round_up(std::max(program.slot_count, max_fused_inputs), 4);
  const bool packed = 4 * slots <= max_fused_slots && walk.packs() && packs(y.size(), {&y});
  Launch(fuse_op, y, spirv::fuse,
         {.code = code,
          .x0 = x(0),
          .x1 = x(1),
          .x2 = x(2),
          .x3 = x(3),
          .x4 = x(4),
          .y0 = y,
          .y1 = piece[1],
          .y2 = piece[2],
          .y3 = piece[3],
          .steps = std::ssize(program.steps),
          .result_slots = {slot(0), slot(1), slot(2), slot(3)},
          .low_rows = used[0],
          .middle_rows = used[1],
          .high_rows = used[2],
          .inputs = program.inputs,
          .results = program.results.size(),
          .slot_count = slots,
          .walk = walk,
          .moving = packed ? walk.moving() : 0})
      .packed(packed)
      .run(y.size(), element_cost * std::ssize(program.steps));
}

}  // namespace

void run_program(const Program& program, Inputs inputs, std::span<const Tensor> outputs) {
  if (!fits_shader(program)) {
    for (const Tensor* output = outputs.data(); const Tensor& result : program.evaluate(inputs)) {
      storage::backend(result).copy(broadcast_to(result, output->shape()), *output);
      ++output;
    }
    return;
  }
  const Tensor code = encode(program, outputs[0]);
  const auto y = [&](std::size_t i) { return &outputs[std::min(i, outputs.size() - 1)]; };
  const auto x = [&](int i) { return &optional(inputs, i); };
  in_pieces({y(0), y(1), y(2), y(3), x(0), x(1), x(2), x(3), x(4)},
            [&](Inputs piece) { interpret(program, code, piece); });
}

void add_fuse_kernels(KernelTable& table) {
  table.add<kernels::Fused>(
      [](auto& kernel, auto& call) { run_program(*kernel.program, call.inputs, call.outputs); },
      {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
