// The State of a fold that finds the first greatest term, or the first NaN.

struct State {
  T value;
  uint index;
};
#define EACH_MEMBER(f, s) State(f(s.value), f(s.index))

#ifdef VARIANT_int
State nothing() { return State(int(0x80000000u), ~0u); }
#else
State nothing() { return State(-INFINITY, ~0u); }
#endif

State combine(State a, State b) {
  const bool earlier = b.index < a.index;
  const bool wins = is_nan(a.value) ? is_nan(b.value) && earlier
                                    : is_nan(b.value) || b.value > a.value || (b.value == a.value && earlier);
  return State(wins ? b.value : a.value, wins ? b.index : a.index);
}
