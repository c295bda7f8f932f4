#include <array>
#include <cstdint>

#include <reel/c.h>

#include "files.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/heap_calls.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

TEST_CASE("warm inference through C needs no malloc on a real-time device", "[c][real-time]") {
  const TemporaryFolder folder;
  write_xor_files(folder.path());
  const reel_device_options arena{sizeof(arena), 1, 1 << 20, 0};
  reel_device* device = nullptr;
  REQUIRE(reel_device_open("cpu", &arena, &device) == REEL_OK);
  reel_model_options options{};
  options.struct_size = sizeof(options);
  options.device = device;
  std::array<reel_model*, 2> models{};
  REQUIRE(reel_model_load_onnx((folder / "xor.onnx").c_str(), &options, models.data()) == REEL_OK);
  REQUIRE(reel_model_load_tfjs((folder / "tfjs/model.json").c_str(), &options, &models[1]) == REEL_OK);

  for (reel_model* model : models) {
    std::array<float, 2> samples{};
    std::array<float, 2> results{};
    const auto process = [&] {
      const std::array<std::int64_t, 2> shape{1, 2};
      reel_tensor* x = nullptr;
      reel_tensor* y = nullptr;
      const bool done = reel_tensor_borrow(device, REEL_FLOAT32, shape.data(), 2, samples.data(),
                                           sizeof(samples), &x) == REEL_OK &&
                        reel_model_run(model, &x, 1, &y, 1) == REEL_OK &&
                        reel_tensor_read(y, REEL_FLOAT32, results.data(), sizeof(results)) == REEL_OK;
      reel_tensor_release(x);
      reel_tensor_release(y);
      return done;
    };
    REQUIRE(process());
    samples = {0.5F, -2};
    const HeapCalls before = heap_calls();
    const bool done = process();
    const HeapCalls after = heap_calls();
    CHECK(done);
    CHECK(after.allocations == before.allocations);
    CHECK(after.frees == before.frees);
    CHECK_FINE(difference(from_values(results, {1, 2}),
                          io::load_onnx(folder / "xor.onnx")(from_values(samples, {1, 2}))));
    reel_model_release(model);
  }
  reel_device_release(device);
}

}  // namespace
}  // namespace reel::test
