#include <fstream>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(cut_model) {
  const reel::nn::Sequential layers(reel::nn::Linear(2, 2), reel::nn::Relu());
  reel::io::save_tfjs(folder / "model.json", layers, reel::zeros({1, 2}));
  const std::string last = reel::io::load_tfjs(folder / "model.json").outputs()[0];
  const reel::io::TfjsModel cut = reel::io::load_tfjs(folder / "model.json", {.inputs = {last}});
  EXPECT(cut.inputs()[0].key.empty());
  EXPECT(compat::has(cut(cut.order_inputs({{last, reel::tensor({{-1.F, 2.F}})}}))[0], {-1, 2}));
}

COMPAT_CALLS(strict_table) {
  std::ofstream(folder / "table.csv") << "1,2\n3,4\n";
  EXPECT(compat::has(reel::io::load_csv(folder / "table.csv", {.strict = true}).column("2").values, {4}));
}

}  // namespace
