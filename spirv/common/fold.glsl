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
// If the row's total then goes into a result for each term, as in a softmax, it defines SPREADS and
//
//   void spread(uint i, State total)
//
// Built as NAME_subgroups, the last levels of the tree pass through a subgroup's registers, with the same result.

CONSTANT(14, bool, merging);
CONSTANT(15, bool, cooperative);
// How many terms a thread asks for before it uses the first.
layout(constant_id = 18) const uint fold_loads = 1;
// A row of one part is folded and spread in one pass. A longer one is spread by a pass that is given its total.
CONSTANT(19, bool, folding);
CONSTANT(20, bool, spreading);

layout(binding = 8) readonly buffer Earlier { State earlier_parts[]; };
layout(binding = 9) writeonly buffer Later { State later_parts[]; };

Divisor fold_rows = divisor_parameter();
uint fold_length = uint_parameter();
uint fold_run = uint_parameter();
uint fold_team = uint_parameter();
bool fold_adjacent = bool_parameter();
// Whether totals go to `finish`; and whether they go to `later_parts`, and from where on.
bool fold_finishes = bool_parameter();
bool fold_keeps = bool_parameter();
uint fold_first_kept = uint_parameter();

shared State team_states[cooperative ? group_size : 1];

#ifndef EACH_MEMBER
#define EACH_MEMBER(f, s) f(s)
#endif

State next_term(uint row, uint i) {
  if (merging) return earlier_parts[i * fold_rows.value + row];
  return term(i);
}

// Of every `step`-th term from i on. Blocks keep the rounding error of a sum from growing with its length.
State fold_terms(uint row, uint i, uint end, uint step) {
  const uint block_terms = 64;
  State total = nothing();
  while (i < end) {
    State block = nothing();
    for (const uint block_end = min(end, i + block_terms * step); i < block_end; i += fold_loads * step) {
      // A test around a load would make it wait for the one before, so those beyond the end repeat the first.
      State terms[fold_loads];
      [[unroll]] for (uint k = 0; k < fold_loads; ++k) terms[k] = next_term(row, i + k * step < end ? i + k * step : i);
      [[unroll]] for (uint k = 0; k < fold_loads; ++k) {
        const State combined = combine(block, terms[k]);
        if (k == 0 || i + k * step < end) block = combined;
      }
    }
    total = combine(total, block);
  }
  return total;
}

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

  const uint begin = part * fold_run + member;
  const uint end = min(fold_length, (part + 1) * fold_run);
  const uint spacing = fold_adjacent ? 1 : teams;

  State total = nothing();
  if (slot < element_count) {
    enter(row);
    if (folding) {
      total = fold_terms(row, begin, end, team);
    } else {
      total = earlier_parts[row];
    }
  }

  if (cooperative && folding) {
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

  if (slot < element_count && member == 0) {
    if (fold_finishes) finish(row, total);
    if (fold_keeps) later_parts[fold_first_kept + slot] = total;
  }

#ifdef SPREADS
  if (spreading && cooperative && folding) {
    if (member == 0) team_states[local] = total;
    barrier();
    total = team_states[local - member * spacing];
  }
  if (spreading && slot < element_count) {
    for (uint i = begin; i < end; i += team) spread(i, total);
  }
#endif
}
