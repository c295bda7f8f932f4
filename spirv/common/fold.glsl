// Ends a shader that folds the terms of each of many rows into one result, in a tree that depends only on the
// sizes. Long rows are folded in parts, which further passes of the same shader merge. See Launch::fold.
//
// The includer defines a State of at most 16 bytes, and
//
//   State nothing()                       the fold of no terms
//   State combine(State a, State b)       associative and commutative, up to rounding
//   void enter(uint row)                  prepares what the row's terms share
//   State term(uint i)
//   void finish(uint row, State total)
//
// and, if the State is a struct, EACH_MEMBER(f, s), which makes a State of f applied to each member of s.
// Built as NAME_subgroups, the last levels of the tree pass through a subgroup's registers, with the same result.

CONSTANT(14, bool, merging);
CONSTANT(15, bool, cooperative);

layout(binding = 8) readonly buffer Earlier { State earlier_parts[]; };
layout(binding = 9) writeonly buffer Later { State later_parts[]; };

Divisor fold_rows = divisor_parameter();
uint fold_length = uint_parameter();
uint fold_run = uint_parameter();
uint fold_team = uint_parameter();
bool fold_adjacent = bool_parameter();

shared State team_states[cooperative ? group_size : 1];

#ifndef EACH_MEMBER
#define EACH_MEMBER(f, s) f(s)
#endif

void main() {
#ifdef VARIANT_subgroups
  // Vulkan promises neither that subgroups are full nor how they lie in the group, so they number the threads.
  const bool shuffles = gl_NumSubgroups * gl_SubgroupSize == group_size;
  const uint local = shuffles ? gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID : gl_LocalInvocationID.x;
#else
  const uint local = gl_LocalInvocationID.x;
#endif
  const uint team = cooperative ? fold_team : 1;
  const uint teams = group_size >> findMSB(team);
  const uint member = !cooperative ? 0 : fold_adjacent ? local & (team - 1) : local >> findMSB(teams);
  const uint slot = group * teams + (cooperative && fold_adjacent ? local >> findMSB(team) : local & (teams - 1));
  uint part = slot;
  const uint row = take(part, fold_rows);

  State total = nothing();
  if (slot < element_count) {
    enter(row);
    const uint end = min(fold_length, (part + 1) * fold_run);
    // Blocks of 64 keep the rounding error of a sum from growing with its length.
    for (uint i = part * fold_run + member; i < end;) {
      State block = nothing();
      for (const uint block_end = min(end, i + 64 * team); i < block_end; i += team) {
        if (merging) {
          block = combine(block, earlier_parts[i * fold_rows.value + row]);
        } else {
          block = combine(block, term(i));
        }
      }
      total = combine(total, block);
    }
  }

  if (cooperative) {
    const uint spacing = fold_adjacent ? 1 : teams;
    for (uint gap = team / 2; gap > 0; gap /= 2) {
#ifdef VARIANT_subgroups
      if (shuffles && 2 * gap * spacing <= gl_SubgroupSize) {
#define FROM_PARTNER(value) subgroupShuffleXor(value, gap * spacing)
        total = combine(total, EACH_MEMBER(FROM_PARTNER, total));
        continue;
      }
#endif
      if (member >= gap && member < 2 * gap) team_states[local] = total;
      barrier();
      if (member < gap) total = combine(total, team_states[local + gap * spacing]);
    }
  }

  if (slot >= element_count || member != 0) return;
  if (element_count == fold_rows.value) {
    finish(row, total);
  } else {
    later_parts[slot] = total;
  }
}
