// Usage: reel-c-files FOLDER. Writes the files that the tests in other languages start from.

#include "files.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  reel::test::write_xor_files(argv[1]);
}
