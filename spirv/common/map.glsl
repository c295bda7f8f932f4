// Ends a shader that defines `void compute(uint i)`, for the `lanes` elements from i on. See Launch::run.

void main() {
  if (thread * lanes < element_count) compute(thread * lanes);
}
