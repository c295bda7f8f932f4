// Once warm, no op calls malloc on a real-time device, but those that docs/real-time.md lists.

#include <fstream>
#include <iterator>
#include <string>

#include <reel/reel.hpp>

#include "../../examples/cart_pole.hpp"
#include "support/catch.hpp"
#include "support/heap_calls.hpp"
#include "support/record.hpp"
#include "support/source_folder.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

template <class F>
bool allocates_when_warm(const F& f) {
  f();
  const long before = heap_calls().allocations;
  f();
  return heap_calls().allocations > before;
}

/// The manual's section on the ops that allocate.
std::string listed_exceptions() {
  std::ifstream file(source_folder() / "docs/real-time.md");
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const std::size_t start = page.find("## Ops that allocate");
  return page.substr(start, page.find("\n## ", start) - start);
}

TEST_CASE("the manual lists the ops that allocate on a real-time device", "[ops][real-time]") {
  const Device device = make_cpu_device({.threads = 1, .arena_bytes = 512 << 20});
  const DeviceScope scope(device);
  const std::string listed = listed_exceptions();
  for (const Record& record : all_records()) {
    bool allocates = false;
    for (const Case& tested : record.cases) {
      const std::vector<Tensor> inputs = Trial::draw_inputs(tested, device);
      allocates = allocates_when_warm([&] { return tested.op(inputs); }) || allocates;
    }
    INFO(record.name);
    CHECK(allocates == (listed.find("`" + record.name + "`") != std::string::npos));
  }
}

TEST_CASE("the cart-pole's compiled Jacobians and a failed solve need no malloc", "[real-time]") {
  const DeviceScope scope(make_cpu_device({.threads = 1, .arena_bytes = 4 << 20}));
  const auto linearize = compile(vmap(jacobian(example::advance_cart_pole)));
  const Tensor states = random_normal({150, 4});
  const Tensor forces = random_normal({150});
  CHECK(!allocates_when_warm([&] { return linearize(states, forces); }));
  CHECK_FINE(difference(index(linearize(states, forces)[0], {7}),
                        jacobian(example::advance_cart_pole)(index(states, {7}), index(forces, {7}))[0]));
  CHECK(!allocates_when_warm([&] {
    return grad([](const Tensor& x, const Tensor& y) { return sum(x) * sum(y); })(states, forces);
  }));
  const Tensor singular = ones({40, 40});
  CHECK(!allocates_when_warm([&] { return try_solve(singular, singular).ok & try_cholesky(singular).ok; }));
  CHECK(!allocates_when_warm([&] { return inv(qr(cholesky(singular + diag_embed(ones({40})))).q); }));
}

TEST_CASE("lists in braces need no malloc", "[real-time]") {
  const DeviceScope scope(make_cpu_device({.threads = 1, .arena_bytes = 1 << 20}));
  const Tensor x = ones({3, 4});
  CHECK(!allocates_when_warm([&] { return concat({x, x, x, x, x, x, x, x, x, cast(x, DType::int32)}, 1); }));
  CHECK(!allocates_when_warm([&] { return stack({x, x}) + add_n({x, x}); }));
  CHECK(!allocates_when_warm(
      [&] { return pad(pad(x, {{1, 1}, {0, 2}}), {{1, 0}, {2, 2}}, {PadMode::reflect}); }));
  CHECK(!allocates_when_warm([&] { return index(x, {-1, Range{1, 3}, new_axis}); }));
  CHECK(!allocates_when_warm([&] { return irfft(rfft(x, {.length = 11}), {.length = 11}); }));
  CHECK(allocates_when_warm([&] { return concat(std::vector{x, x}); }));
}

}  // namespace
}  // namespace reel::test
