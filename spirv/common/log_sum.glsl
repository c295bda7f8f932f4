// The State of a fold that finds the greatest element m of a row and the sum of exp(x - m), in one pass. It follows
// last_axis.glsl.

#define State vec2

State nothing() { return State(-INFINITY, 0); }

// exp(x - m), where both may be the same infinity.
float faded(float x, float m) { return x == m ? 1.0 : real_exp(x - m); }
vec4 faded(vec4 x, float m) { return vec4(faded(x.x, m), faded(x.y, m), faded(x.z, m), faded(x.w, m)); }

State combine(State a, State b) {
  const State high = a.x < b.x ? b : a;
  const State low = a.x < b.x ? a : b;
  precise float sum = high.y + low.y * faded(low.x, high.x);
  return State(high.x, sum);
}

State state_of(uint i, vec4 x) {
  const float m = max(max(x.x, x.y), max(x.z, x.w));
  return State(m, sum_of(i, faded(x, m)));
}

// The sum, which is NaN if the greatest element is infinite.
float denominator(State total) { return is_inf(total.x) ? NAN : total.y; }
