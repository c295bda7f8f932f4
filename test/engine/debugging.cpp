#include <map>
#include <sstream>

#include <nlohmann/json.hpp>

#include <reel/finite_check.hpp>
#include <reel/grad.hpp>
#include <reel/ops.hpp>
#include <reel/profiler.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

TEST_CASE("the finite check names the first op to go wrong", "[debugging]") {
  const Tensor x = tensor({{4.F, 1.F}, {0.F, 9.F}});
  {
    const FiniteCheck check;
    CHECK_FINE(difference(sqrt(x), {2, 2}, {2, 1, 0, 3}));
    CHECK_REFUSED(NotFinite,
                  "log: the result is NaN at [0, 1] of [2, 2]; input 0 is float32 [2, 2] from -2 to 7",
                  exp(log(x - 2)));
    CHECK_REFUSED(NotFinite, "divide: in the gradient of sqrt, the result is infinite at [1, 0]",
                  grad([](const Tensor& t) { return sqrt(t); })(x));
  }
  {
    const FiniteCheck check({.allow_infinity = true});
    CHECK_NOTHROW(log(x));
    CHECK_REFUSED(NotFinite, "multiply: the result is NaN", log(x) * 0);
  }
  CHECK_NOTHROW(log(-x));
}

TEST_CASE("the profiler counts calls and bytes by kernel, and writes a trace", "[debugging]") {
  const Tensor x = ones({10, 100});
  const Profiler profiler;
  grad([](const Tensor& t) { return sin(sin(t)); })(x);

  std::map<std::string, KernelProfile> kernels;
  for (const KernelProfile& kernel : profiler.kernels()) kernels[kernel.name] = kernel;
  CHECK(kernels.size() == 4);
  CHECK(kernels["sin"].calls == 2);
  CHECK(kernels["sin"].bytes == 2 * 8000);
  CHECK(kernels["multiply"].bytes == 2 * 12000);

  std::ostringstream table;
  table << profiler;
  CHECK(table.str().starts_with("kernel       calls          ms   share          MB\n"));
  CHECK(table.str().find("\nsin              2") != std::string::npos);

  std::stringstream trace;
  profiler.write_chrome_trace(trace);
  const nlohmann::json events = nlohmann::json::parse(trace).at("traceEvents");
  REQUIRE(events.size() == 7);
  CHECK(events[0].at("cat") == "forward");
  CHECK(events[6].at("args").at("gradient of") == "sin");
  CHECK(events[6].at("ts").get<double>() > events[0].at("ts").get<double>());
}

TEST_CASE("the tape is drawn as a graph", "[debugging]") {
  const Tensor x = ones({2});
  GradientTape tape;
  tape.watch(x);
  exp(x + ones({2}));
  CHECK(tape.to_graphviz() == R"(digraph tape {
  node [shape=box];
  k0 [label="add"];
  v0 [shape=ellipse, style=filled, label="float32 [2]"];
  v0 -> k0;
  v1 [shape=ellipse, label="float32 [2]"];
  k0 -> v1;
  k1 [label="exp"];
  v1 -> k1;
  v2 [shape=ellipse, label="float32 [2]"];
  k1 -> v2 [style=bold];
}
)");
}

}  // namespace
}  // namespace reel::test
