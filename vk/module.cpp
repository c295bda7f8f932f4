#include "module.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <reel/detail/message.hpp>

namespace reel::vk {
namespace {

constexpr std::size_t header_words = 5;
constexpr std::size_t id_bound_word = 3;
constexpr std::uint32_t op_constant = 43;
constexpr std::uint32_t op_decorate = 71;
constexpr std::uint32_t binding_decoration = 33;
constexpr std::uint32_t set_decoration = 34;
constexpr std::uint32_t no_contraction = 42;

using Words = std::vector<std::uint32_t>;

/// The header of `shader`, and what `f(opcode, instruction, code)` appends to it for each instruction.
template <class F>
Words rewritten(Shader shader, const F& f) {
  Words code(shader.begin(), shader.begin() + header_words);
  for (Shader rest = shader.subspan(header_words); !rest.empty(); rest = rest.subspan(rest[0] >> 16U))
    f(rest[0] & 0xffffU, rest.first(rest[0] >> 16U), code);
  return code;
}

void append(Words& code, Shader instruction) {
  code.insert(code.end(), instruction.begin(), instruction.end());
}

void append(Words& code, std::uint32_t opcode, const Words& operands) {
  code.push_back(static_cast<std::uint32_t>(operands.size() + 1) << 16U | opcode);
  append(code, operands);
}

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

  bool declared = false;
  return rewritten(shader, [&](std::uint32_t opcode, Shader instruction, Words& code) {
    if (opcode != op_capability && !std::exchange(declared, true)) {
      Words text(extension_words);
      for (std::size_t i = 0; i < extension.size(); ++i)
        text[i / 4] |= static_cast<std::uint32_t>(extension[i]) << (i % 4 * 8);
      append(code, op_capability, {preserve_capability});
      append(code, op_extension, text);
    }
    append(code, instruction);
    if (opcode == op_entry_point) append(code, op_execution_mode, {instruction[2], preserve_mode, 32});
  });
}

std::vector<std::uint32_t> without_precise(Shader shader) {
  return rewritten(shader, [](std::uint32_t opcode, Shader instruction, Words& code) {
    if (opcode != op_decorate || instruction[2] != no_contraction) append(code, instruction);
  });
}

std::vector<std::uint32_t> with_reciprocals(Shader shader) {
  constexpr std::uint32_t op_type_float = 22;
  constexpr std::uint32_t op_type_vector = 23;
  constexpr std::uint32_t op_constant_composite = 44;
  constexpr std::uint32_t op_multiply = 133;
  constexpr std::uint32_t op_divide = 136;

  std::map<std::uint32_t, std::uint32_t> ones;  // The id of the constant 1, by that of its type.
  return rewritten(shader, [&](std::uint32_t opcode, Shader instruction, Words& code) {
    if (opcode == op_divide) {
      const std::uint32_t type = instruction[1];
      const std::uint32_t reciprocal = code[id_bound_word]++;
      append(code, op_divide, {type, reciprocal, ones.at(type), instruction[4]});
      return append(code, op_multiply, {type, instruction[2], instruction[3], reciprocal});
    }
    append(code, instruction);
    if (opcode == op_type_float && instruction[2] == 32) {
      const std::uint32_t one = ones[instruction[1]] = code[id_bound_word]++;
      append(code, op_constant, {instruction[1], one, std::bit_cast<std::uint32_t>(1.F)});
    } else if (opcode == op_type_vector && ones.contains(instruction[2])) {
      Words operands{instruction[1], ones[instruction[1]] = code[id_bound_word]++};
      operands.resize(2 + std::size_t{instruction[3]}, ones[instruction[2]]);
      append(code, op_constant_composite, operands);
    }
  });
}

std::vector<std::uint32_t> with_bounds_checks(Shader shader) {
  constexpr std::uint32_t op_type_bool = 20;
  constexpr std::uint32_t op_type_int = 21;
  constexpr std::uint32_t op_type_pointer = 32;
  constexpr std::uint32_t op_function = 54;
  constexpr std::uint32_t op_variable = 59;
  constexpr std::uint32_t op_store = 62;
  constexpr std::uint32_t op_access_chain = 65;
  constexpr std::uint32_t op_array_length = 68;
  constexpr std::uint32_t op_member_decorate = 72;
  constexpr std::uint32_t op_select = 169;
  constexpr std::uint32_t op_unsigned_less = 176;
  constexpr std::uint32_t non_writable = 24;
  constexpr std::uint32_t storage_buffer = 12;

  // New ids: the fault buffer as an array of words, the type of a pointer into it, and the numbers from 0 on.
  const std::uint32_t report = shader[id_bound_word];
  const std::uint32_t word_pointer = report + 1;
  const std::uint32_t zero = report + 2;
  std::uint32_t next_id = zero + binding_count + 1;
  std::uint32_t bool_type = 0;
  std::uint32_t word_type = 0;
  std::uint32_t words_type = 0;  // That of the spill buffer.
  std::map<std::uint32_t, std::uint32_t> bindings;
  bool declared = false;
  Words checked = rewritten(shader, [&](std::uint32_t opcode, Shader in, Words& code) {
    if (opcode == op_member_decorate && in[3] == non_writable) return;
    if (opcode == op_type_bool) bool_type = in[1];
    if (opcode == op_type_int && in[3] == 0) word_type = in[1];
    if (opcode == op_decorate && in[2] == binding_decoration && in[3] != fault_binding) {
      bindings[in[1]] = in[3];
      if (in[3] == spill_binding) {
        append(code, op_decorate, {report, set_decoration, 0});
        append(code, op_decorate, {report, binding_decoration, fault_binding});
      }
    }
    if (opcode == op_variable && bindings.contains(in[2]) && bindings[in[2]] == spill_binding)
      words_type = in[1];
    if (opcode == op_function && !std::exchange(declared, true)) {
      append(code, op_variable, {words_type, report, storage_buffer});
      append(code, op_type_pointer, {word_pointer, storage_buffer, word_type});
      for (std::uint32_t i = 0; i <= binding_count; ++i) append(code, op_constant, {word_type, zero + i, i});
    }
    if (opcode == op_access_chain && bindings.contains(in[3])) {
      // Without a branch: an access within the bounds writes the next word.
      const std::uint32_t length = next_id++;
      const std::uint32_t within = next_id++;
      const std::uint32_t word = next_id++;
      const std::uint32_t place = next_id++;
      append(code, op_array_length, {word_type, length, in[3], 0});
      append(code, op_unsigned_less, {bool_type, within, in[5], length});
      append(code, op_select, {word_type, word, within, zero + overrun_word + 1, zero + overrun_word});
      append(code, op_access_chain, {word_pointer, place, report, zero, word});
      append(code, op_store, {place, zero + bindings[in[3]] + 1});
    }
    append(code, in);
  });
  checked[id_bound_word] = next_id;
  return checked;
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
  if (code.size() <= header_words || code[0] != magic) detail::fail(op, "the code is not SPIR-V");
  std::size_t bindings = 0;
  for (Shader rest = code.subspan(header_words); !rest.empty(); rest = rest.subspan(rest[0] >> 16U)) {
    if (rest[0] >> 16U == 0 || rest[0] >> 16U > rest.size()) detail::fail(op, "the SPIR-V is cut short");
    if (rest[0] != (4U << 16U | op_decorate)) continue;
    if (rest[2] == binding_decoration) bindings = std::max(bindings, std::size_t{rest[3]} + 1);
    if (rest[2] == set_decoration && rest[3] != 0)
      detail::fail(op, "the shader uses descriptor set ", rest[3], "; only set 0 is bound");
  }
  return bindings;
}

}  // namespace reel::vk
