#include <fstream>

#include <reel/io.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(csv_encoding) {
  std::ofstream(folder / "cyrillic.csv", std::ios::binary) << "\xe2\xe5\xf1,x\n1,2\n";
  const reel::io::Table table = reel::io::load_csv(folder / "cyrillic.csv", {.encoding = "CP1251"});
  EXPECT(compat::has(table.column("\xd0\xb2\xd0\xb5\xd1\x81").values, {1}));
}

}  // namespace
