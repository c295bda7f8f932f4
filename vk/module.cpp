#include "module.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <reel/detail/message.hpp>

namespace reel::vk {
namespace {

constexpr std::size_t header_words = 5;
constexpr std::uint32_t op_decorate = 71;

}  // namespace

std::vector<std::uint32_t> with_special_values(Shader shader) {
  constexpr std::uint32_t op_extension = 10;
  constexpr std::uint32_t op_entry_point = 15;
  constexpr std::uint32_t op_execution_mode = 16;
  constexpr std::uint32_t op_capability = 17;
  constexpr std::uint32_t preserve_capability = 4466;
  constexpr std::uint32_t preserve_mode = 4461;
  constexpr std::string_view extension = "SPV_KHR_float_controls";
  constexpr std::uint32_t extension_words = extension.size() / 4 + 1;

  std::vector<std::uint32_t> code(shader.begin(), shader.begin() + header_words);
  bool declared = false;
  for (Shader rest = shader.subspan(header_words); !rest.empty();) {
    const Shader instruction = rest.first(rest[0] >> 16U);
    const std::uint32_t opcode = rest[0] & 0xffffU;
    rest = rest.subspan(instruction.size());
    if (opcode != op_capability && !std::exchange(declared, true)) {
      code.insert(code.end(), {2U << 16U | op_capability, preserve_capability,
                               (1 + extension_words) << 16U | op_extension});
      const std::size_t text = code.size();
      code.resize(text + extension_words);
      for (std::size_t i = 0; i < extension.size(); ++i)
        code[text + i / 4] |= static_cast<std::uint32_t>(extension[i]) << (i % 4 * 8);
    }
    code.insert(code.end(), instruction.begin(), instruction.end());
    if (opcode == op_entry_point)
      code.insert(code.end(), {4U << 16U | op_execution_mode, instruction[2], preserve_mode, 32});
  }
  return code;
}

std::vector<std::uint32_t> with_defaults(Shader shader, std::span<const std::uint32_t> constants) {
  constexpr std::uint32_t op_spec_constant_true = 48;
  constexpr std::uint32_t op_spec_constant_false = 49;
  constexpr std::uint32_t op_spec_constant = 50;
  constexpr std::uint32_t spec_id = 1;

  std::vector code(shader.begin(), shader.end());
  std::map<std::uint32_t, std::uint32_t> values;  // By result id. Decorations come before all constants.
  for (std::span rest = std::span(code).subspan(header_words); !rest.empty();
       rest = rest.subspan(rest[0] >> 16U)) {
    const std::uint32_t opcode = rest[0] & 0xffffU;
    if (opcode == op_decorate && rest[2] == spec_id && rest[3] < constants.size())
      values[rest[1]] = constants[rest[3]];
    if (opcode < op_spec_constant_true || opcode > op_spec_constant || !values.contains(rest[2])) continue;
    if (const std::uint32_t value = values[rest[2]]; opcode == op_spec_constant) {
      rest[3] = value;
    } else {
      rest[0] = 3U << 16U | (value != 0 ? op_spec_constant_true : op_spec_constant_false);
    }
  }
  return code;
}

std::size_t declared_bindings(Shader code, std::string_view op) {
  constexpr std::uint32_t magic = 0x07230203;
  constexpr std::uint32_t binding = 33;
  constexpr std::uint32_t descriptor_set = 34;
  if (code.size() <= header_words || code[0] != magic) detail::fail(op, "the code is not SPIR-V");
  std::size_t bindings = 0;
  for (Shader rest = code.subspan(header_words); !rest.empty(); rest = rest.subspan(rest[0] >> 16U)) {
    if (rest[0] >> 16U == 0 || rest[0] >> 16U > rest.size()) detail::fail(op, "the SPIR-V is cut short");
    if (rest[0] != (4U << 16U | op_decorate)) continue;
    if (rest[2] == binding) bindings = std::max(bindings, std::size_t{rest[3]} + 1);
    if (rest[2] == descriptor_set && rest[3] != 0)
      detail::fail(op, "the shader uses descriptor set ", rest[3], "; only set 0 is bound");
  }
  return bindings;
}

}  // namespace reel::vk
