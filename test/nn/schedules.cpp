#include <vector>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/source_folder.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

TEST_CASE("one_cycle has PyTorch's rates", "[schedule]") {
  const Tensor expected = io::load(source_folder() / "test/ops/pytorch_answers.safetensors").at("one_cycle");
  const nn::Schedule cycle = nn::one_cycle(0.5, 25);
  std::vector<double> rates(25);
  for (std::int64_t step = 0; double& rate : rates) rate = cycle(step++);
  CHECK_FINE(difference(tensor(rates), expected, {1e-12, 0}));
  CHECK(cycle(1000) == rates.back());
  CHECK_REFUSED(InvalidArgument, "rise is 1", nn::one_cycle(1, 10, {.rise = 1}));
}

TEST_CASE("a plateau lowers the rate once its patience is over", "[schedule]") {
  nn::Sgd sgd({Variable(zeros({}))}, {.learning_rate = 1});
  nn::ReduceOnPlateau plateau({.factor = 0.5, .patience = 1, .threshold = 0.1, .min_rate = 0.2});
  std::vector<double> rates;
  for (const double score : {10.0, 9.5, 8.0, 7.9, 7.8, 7.7, 7.6, 1.0, 1.0, 1.0}) {
    plateau.step(sgd, score);
    rates.push_back(sgd.learning_rate());
  }
  CHECK(rates == std::vector{1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.25, 0.25, 0.25, 0.2});
  CHECK_REFUSED(InvalidArgument, "factor is 1", nn::ReduceOnPlateau({.factor = 1}));
}

TEST_CASE("in fit, a plateau that began before a checkpoint goes on after it", "[schedule]") {
  const TemporaryFolder folder;
  const auto rate_after = [&](std::int64_t epochs) {
    nn::Linear model(1, 1);
    nn::Sgd sgd(model.parameters(), {.learning_rate = 1});
    nn::Batches batches(nn::Dataset(ones({2, 1}), ones({2, 1})), {.size = 2});
    const auto stuck = [](const Tensor& prediction, const Tensor& /*target*/) {
      return sum(prediction) * 0 + 1;
    };
    nn::fit(model, sgd, batches, stuck,
            {.epochs = epochs,
             .callbacks = {nn::ReduceOnPlateau({.factor = 0.5, .patience = 2}),
                           io::Checkpoints(folder / "run")}});
    return sgd.learning_rate();
  };
  CHECK(rate_after(3) == 1);
  CHECK(rate_after(4) == 0.5);
}

}  // namespace
}  // namespace reel::test
