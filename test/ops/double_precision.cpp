// The default float type, and complex128.

#include <complex>
#include <numbers>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/record.hpp"
#include "support/temporary_folder.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

using Precise = std::complex<double>;

TEST_CASE("a FloatScope gives new tensors and promoted integers its type", "[float64]") {
  const Tensor narrow = ones({2});
  const auto third = compile([](const Tensor& n) { return n / 3; });
  CHECK(third(tensor(1)).dtype() == DType::float32);
  {
    const FloatScope scope(DType::float64);
    CHECK((ones({}) + 0.1 * eye(1)).item<double>() == 1.1);
    for (const Tensor& x :
         {zeros({}), arange(0.5), linspace(0, 1, 2), random_normal({}), random_uniform({}),
          truncated_normal({}), hann_window(4), one_hot(tensor(0), 2), sqrt(tensor(2)), tensor(2) * 0.5,
          mean(arange(3)), fftfreq(2), third(tensor(1)), nn::Linear(1, 1).weight.value(),
          resize_bilinear(ones({1, 1, 3}, {DType::uint8}), {2, 2})})
      CHECK(x.dtype() == DType::float64);
    for (const Tensor& x : {narrow * 0.1, exp(narrow), tensor(1.F), zeros_like(narrow), irfft(rfft(narrow)),
                            real(stft(narrow, 2, 1))})
      CHECK(x.dtype() == DType::float32);
  }
  CHECK(zeros({}).dtype() == DType::float32);
  CHECK_REFUSED(InvalidArgument, "the dtype is float16", FloatScope(DType::float16));
}

TEST_CASE("in a FloatScope of float64, every op is as right as outside", "[float64][ops][long]") {
  for (const Record& record : all_records()) {
    const Case& tested = record.cases.front();
    if (tested.inputs.empty() || tested.inputs[0].dtype != DType::float32 ||
        record.family == "Random numbers")
      continue;
    INFO(record.name);
    const std::vector<Tensor> x = Trial(tested).inputs(cpu(), DType::float64);
    const Tensor outside = tested.op(x);
    const FloatScope scope(DType::float64);
    const Tensor inside = tested.op(x);
    CHECK((inside.dtype() != DType::float32 || !tested.options.float64));
    CHECK_FINE(difference(inside, outside, {1e-5, 1e-5}));
  }
}

TEST_CASE("float64 becomes complex128 only where that is asked for", "[float64]") {
  const Tensor x = tensor({0.1, 0.2});
  CHECK(fft(x).dtype() == DType::complex64);
  CHECK(complex(x, x).dtype() == DType::complex64);
  CHECK((x * Precise(0, 1)).dtype() == DType::complex64);
  CHECK(fft(complex(x, 0, DType::complex128)).dtype() == DType::complex128);
  CHECK_REFUSED(InvalidArgument, "use visit_any",
                visit(DType::complex128, [](auto element) { return sizeof(element); }));
  CHECK(!dtypes::all.contains(DType::complex128));
  const FloatScope scope(DType::float64);
  CHECK(fft(x).dtype() == DType::complex128);
  CHECK((x * Precise(0, 0.1)).to_vector<Precise>()[0] == Precise(0, 0.1 * 0.1));
}

void check_complex128(const Device& device) {
  const DeviceScope scope(device);
  const Precise a(0.1, -0.7);
  const Precise b(1e-200, 3e-200);
  const Tensor z = tensor({a, b});
  const Tolerance tight{1e-14, 0};
  const auto both = [&](const auto& f) { return tensor({Precise(f(a)), Precise(f(b))}); };
  CHECK_FINE(difference(exp(z) * a + 0.3, both([&](Precise u) { return std::exp(u) * a + 0.3; }), tight));
  CHECK_FINE(difference(log(z), both([](Precise u) { return std::log(u); }), tight));
  CHECK_FINE(difference(conj(z) / z, both([](Precise u) { return std::conj(u) / u; }), tight));
  CHECK_FINE(difference(matmul(z, z), tensor(a * a), tight));
  CHECK_FINE(difference(mean(tile(z, {3})), tensor(a / 2.0), tight));
  CHECK_FINE(difference(gather(pad(flip(z, 0), {{1, 0}}), tensor({2, 1})), z, exact));
  CHECK_FINE(difference(contiguous(transpose(stack({z, -z}))), stack({z, -z}, 1), exact));
  CHECK(to_string(z).find("complex128") != std::string::npos);
  const auto f = [](const Tensor& parts) {
    return abs(fft(tile(exp(view_as_complex(parts)), {2}), {.length = 11}));
  };
  CHECK_NOTHROW(check_gradients(f, random_normal({3, 2}, 0, 1, {DType::float64}), {.tolerance = 1e-7}));
}

TEST_CASE("complex128 keeps its digits", "[float64]") { check_complex128(cpu()); }

TEST_CASE("Vulkan holds complex128, and computes with it on the CPU", "[float64][vulkan]") {
  check_complex128(vulkan_test_devices().front());
}

TEST_CASE("an FFT in float64 has its accuracy at every kind of length", "[float64]") {
  const FloatScope precise(DType::float64);
  for (const Device& device : cpu_devices()) {
    const DeviceScope scope(device);
    for (const std::int64_t n : {1, 64, 210, 211}) {
      const Tensor z = complex(random_normal({3, n}), random_normal({3, n}));
      const Tensor angles = cast(mod(outer(arange(n), arange(n)), n), DType::float64) *
                            (-2 * std::numbers::pi / static_cast<double>(n));
      CHECK_FINE(difference(fft(z), matmul(z, complex(cos(angles), sin(angles))), {1e-13, 0}));
    }
  }
}

TEST_CASE("NumPy's files hold complex128, which is loaded as pairs unless it is asked for", "[float64]") {
  const TemporaryFolder folder;
  const Tensor z = tensor({Precise(0.1, 0.2)});
  io::save_npy(folder / "z.npy", z);
  CHECK_FINE(difference(io::load_npy(folder / "z.npy"), view_as_real(z), exact));
  CHECK_FINE(difference(io::load_npy(folder / "z.npy", {.complex128 = true}), z, exact));
  io::save_safetensors(folder / "z.safetensors", {{"z", z}, {"parts", view_as_real(z)}}, {{"k", "v"}});
  const io::Safetensors file = io::load_safetensors(folder / "z.safetensors");
  CHECK_FINE(difference(file.tensors.at("z"), z, exact));
  CHECK_FINE(difference(file.tensors.at("parts"), view_as_real(z), exact));
  CHECK(file.metadata == io::Metadata{{"k", "v"}});

  const Variable w(z);
  nn::Adam adam({w});
  io::save_checkpoint(folder / "run.safetensors", {.optimizers = {&adam}});
  adam.minimize([&] { return sum(abs(w)); });
  io::load_checkpoint(folder / "run.safetensors", {.optimizers = {&adam}});
  CHECK_FINE(difference(w, z, exact));
}

TEST_CASE("logarithms are whole at the powers of their base", "[float64]") {
  for (const Device& device : cpu_devices()) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Tensor powers = arange(-30, 31, {DType::float64, device});
      CHECK_FINE(difference(log2(cast(pow(2, powers * 4), dtype)), powers * 4, exact));
      CHECK_FINE(difference(log10(cast(pow(10, powers), dtype)), powers, exact));
    }
  }
}

}  // namespace
}  // namespace reel::test
