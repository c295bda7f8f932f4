// fold.glsl for sums: the includer defines only `enter`, `term` and `finish`, with T as the State.

#define State T
State nothing() { return T(0); }
State combine(State a, State b) { return a + b; }

#include "fold.glsl"
