// The State of a fold that finds a mean and the squared deviations from it in one pass, by the pairwise update of
// Chan, Golub and LeVeque.

struct State {
  float count;
  // The mean is the sum of these two, so that a large one costs no digits.
  float average;
  float rest;
  // If negative, the sum would overflow, and this is minus the sum of the deviations times `shrink`, squared.
  float squares;
};
#define EACH_MEMBER(f, s) State(f(s.count), f(s.average), f(s.rest), f(s.squares))

const float shrink = 1.0 / 4294967296.0 / 4294967296.0 / 65536.0;

// `squares`, in the form that cannot overflow, and positive.
float shrunk(float squares) {
  precise float twice = squares * shrink * shrink;
  return squares < 0 ? -squares : twice;
}

// a + b + gap^2 weight, as a `squares`.
float add_squares(float a, float b, float gap, float weight) {
  const float plain = a + b + gap * gap * weight;
  if (a >= 0 && b >= 0 && !is_inf(plain)) return plain;
  precise float small = gap * shrink;
  precise float total = shrunk(a) + shrunk(b) + small * small * weight;
  return -total;
}

State nothing() { return State(0, 0, 0, 0); }

State combine(State a, State b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  const float count = a.count + b.count;
  precise float gap = (b.average - a.average) + (b.rest - a.rest);
  precise float moved = a.rest + gap * (b.count / count);
  precise float average = a.average + moved;
  precise float rest = moved - (average - a.average);
  return State(count, average, rest, add_squares(a.squares, b.squares, gap, b.count / count * a.count));
}

float variance_of(State total) {
  const float mean_square = total.squares / total.count;
  precise float grown = -mean_square / shrink / shrink;
  return total.squares < 0 ? grown : mean_square;
}

// 1 / sqrt(variance + epsilon).
float inverse_deviation_of(State total, float epsilon) {
  const float mean_square = total.squares / total.count;
  return total.squares < 0 ? shrink / sqrt(-mean_square) : 1 / sqrt(mean_square + epsilon);
}
