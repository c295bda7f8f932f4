// What needs C++ or a sanitizer to see. from_python.py calls every function, also with nulls.

#include <array>
#include <cstdint>
#include <string>
#include <thread>

#include <reel/c.h>

#include "../../capi/dlpack.hpp"
#include "../tfjs/support.hpp"
#include "files.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

bool c_refuses(reel_status status, std::string_view cause) {
  return status == REEL_INVALID_ARGUMENT && std::string(reel_last_error()).find(cause) != std::string::npos;
}

TEST_CASE("each thread has its own message, which a long one ends at a whole character", "[c][threads]") {
  reel_device* device = nullptr;
  std::string name = "x";
  while (name.size() < 5000) name += "€";
  for (int shift = 0; shift < 3; ++shift, name.insert(0, "x")) {
    CHECK(c_refuses(reel_device_open(name.c_str(), nullptr, &device), "there is no device called 'x"));
    CHECK(std::string(reel_last_error()).ends_with("€"));
  }
  std::string elsewhere = "unread";
  std::thread([&] { elsewhere = reel_last_error(); }).join();
  CHECK(elsewhere.empty());
  CHECK(device == nullptr);
}

TEST_CASE("a DLPack tensor is deleted once, after its last view, and not if it is refused", "[c]") {
  std::array<float, 4> values{1, 2, 3, 4};
  const std::array<std::int64_t, 2> shape{2, 2};
  int deletions = 0;
  DLManagedTensorVersioned managed{
      2,          0,
      &deletions, [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->context); },
      0,          {values.data(), 2, 0, 2, capi::dlpack::Kind::real, 32, 4, shape.data(), nullptr, 2}};
  reel_tensor* x = nullptr;
  CHECK(c_refuses(reel_tensor_from_dlpack(nullptr, &managed, &x), "DLPack 2"));
  managed.major = 1;
  CHECK(c_refuses(reel_tensor_from_dlpack(nullptr, &managed, &x), "device type 2"));
  managed.array.device_type = 1;
  CHECK(c_refuses(reel_tensor_from_dlpack(nullptr, &managed, &x), "4 lanes"));
  managed.array.lanes = 1;
  CHECK(c_refuses(reel_tensor_from_dlpack(nullptr, &managed, &x), "not aligned"));
  managed.array.byte_offset = 0;
  REQUIRE(reel_tensor_from_dlpack(nullptr, &managed, &x) == REEL_OK);

  const std::array<std::int64_t, 2> order{1, 0};
  reel_tensor* view = nullptr;
  DLManagedTensorVersioned* lent = nullptr;
  REQUIRE(reel_tensor_transpose(x, order.data(), 2, &view) == REEL_OK);
  REQUIRE(reel_tensor_to_dlpack(view, &lent) == REEL_OK);
  reel_tensor_release(x);
  reel_tensor_release(view);
  CHECK((lent->major == 1 && lent->flags == 1 && lent->array.data == values.data() &&
         lent->array.strides[1] == 2));
  CHECK(deletions == 0);
  lent->deleter(lent);
  CHECK(deletions == 1);
}

TEST_CASE("a stateful model goes on through C, also on a real-time device", "[c]") {
  const TemporaryFolder folder;
  const auto path = tfjs::write_model(
      folder,
      tfjs::sequential(tfjs::layer("SimpleRNN", "sum",
                                   R"("units": 1, "activation": null, "use_bias": false, "stateful": true)")),
      {{"sum/kernel", ones({1, 1})}, {"sum/recurrent_kernel", ones({1, 1})}});
  const reel_device_options arena{sizeof(arena), 1, 1 << 20, 0};
  reel_model_options options{};
  options.struct_size = sizeof(options);
  reel_device* device = nullptr;
  REQUIRE(reel_device_open("cpu", &arena, &device) == REEL_OK);
  options.device = device;
  reel_model* model = nullptr;
  REQUIRE(reel_model_load_tfjs(path.string().c_str(), &options, &model) == REEL_OK);
  reel_device_release(device);

  const std::array<std::int64_t, 3> shape{1, 1, 1};
  const float three = 3;
  reel_tensor* x = nullptr;
  REQUIRE(reel_tensor_create(nullptr, REEL_FLOAT32, shape.data(), 3, &three, sizeof(three), &x) == REEL_OK);
  for (const double expected : {3, 6, 3}) {
    reel_tensor* y = nullptr;
    double total = 0;
    REQUIRE(reel_model_run(model, &x, 1, &y, 1) == REEL_OK);
    CHECK(reel_tensor_read(y, REEL_FLOAT64, &total, sizeof(total)) == REEL_OK);
    CHECK(total == expected);
    reel_tensor_release(y);
    if (expected == 6) CHECK(reel_model_reset_states(model) == REEL_OK);
  }
  reel_model_release(model);
  reel_tensor_release(x);
}

void check_training_through_c(const char* device_name, reel_precision precision) {
  const TemporaryFolder folder;
  write_xor_files(folder.path());
  reel_device* device = nullptr;
  REQUIRE(reel_device_open(device_name, nullptr, &device) == REEL_OK);
  const reel_model_options options{sizeof(options), device, nullptr, 0, nullptr, 0, precision, 0};
  const reel_trainer_options training{
      sizeof(training), 0, REEL_LOSS_CROSS_ENTROPY, REEL_OPTIMIZER_ADAMW, 0.05, 0.01, 0, 10};
  reel_model* model = nullptr;
  reel_trainer* trainer = nullptr;
  reel_named_tensors* data = nullptr;
  reel_tensor* x = nullptr;
  reel_tensor* y = nullptr;
  REQUIRE(reel_model_load_onnx((folder / "xor.onnx").string().c_str(), &options, &model) == REEL_OK);
  REQUIRE(reel_trainer_create(model, &training, &trainer) == REEL_OK);
  REQUIRE(reel_named_tensors_load(nullptr, (folder / "xor.npz").string().c_str(), &data) == REEL_OK);
  REQUIRE(
      (reel_named_tensors_get(data, "x", &x) == REEL_OK && reel_named_tensors_get(data, "y", &y) == REEL_OK));
  // The trainer and the tensors hold on to what they need.
  reel_named_tensors_release(data);
  reel_model_release(model);
  reel_device_release(device);
  double loss = 1;
  for (int step = 0; step < 60; ++step) REQUIRE(reel_trainer_step(trainer, &x, 1, y, &loss) == REEL_OK);
  CHECK(loss < 0.05);
  reel_trainer_release(trainer);
  reel_tensor_release(x);
  reel_tensor_release(y);
}

TEST_CASE("a model trains through C", "[c]") { check_training_through_c("cpu", REEL_PRECISION_STANDARD); }

TEST_CASE("a model trains through C on Vulkan, from tensors on the CPU", "[c][vulkan]") {
  check_training_through_c("vulkan", REEL_PRECISION_FLOAT16);
}

}  // namespace
}  // namespace reel::test
