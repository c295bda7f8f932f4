// The State of a fold that finds a mean and the squared deviations from it in one pass, by the pairwise update of
// Chan, Golub and LeVeque.

struct State {
  float count;
  float average;
  float squares;
};
#define EACH_MEMBER(f, s) State(f(s.count), f(s.average), f(s.squares))

State nothing() { return State(0, 0, 0); }

State combine(State a, State b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  const float count = a.count + b.count;
  const float gap = b.average - a.average;
  const float shift = gap * (b.count / count);
  return State(count, a.average + shift, a.squares + b.squares + gap * shift * a.count);
}
