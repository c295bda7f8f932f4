// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>

#include "areas.hpp"

namespace compat {
namespace {

static_assert(!std::is_constructible_v<bool, Tensor> && !std::equality_comparable<Tensor>);
static_assert(std::is_convertible_v<reel::Variable, Tensor> &&
              !std::is_convertible_v<Tensor, reel::Variable>);
static_assert(std::derived_from<reel::Error, std::runtime_error> &&
              std::derived_from<reel::DeviceLost, reel::DeviceError>);
template <class... E>
constexpr bool are_errors = (std::derived_from<E, reel::Error> && ...);
static_assert(are_errors<reel::InvalidArgument, reel::GradientError, reel::OutOfMemory, reel::DeviceError,
                         reel::NotFinite>);

void dtypes() {
  for (const DType dtype : {DType::boolean, DType::uint8, DType::int32, DType::int64, DType::float16,
                            DType::bfloat16, DType::float32, DType::float64, DType::complex64}) {
    EXPECT(reel::dtypes::all.contains(dtype) && printed(dtype) == to_string(dtype));
    reel::visit(dtype, [&]<reel::Element T>(T) {
      EXPECT(reel::dtype_of<T> == dtype && size_of(dtype) == sizeof(T));
    });
  }
  EXPECT(!reel::DTypeSet().contains(DType::int32) &&
         (reel::dtypes::floats | reel::DTypeSet{DType::uint8}).contains(DType::uint8));
  EXPECT(reel::dtypes::numbers.contains(DType::int32) && reel::dtypes::indices.contains(DType::int64));
  EXPECT(reel::dtypes::differentiable.contains(DType::complex64));
  EXPECT(reel::Float16::from(1).bits == 0x3c00 && static_cast<float>(reel::Float16{0x4000}) == 2);
  EXPECT(reel::BFloat16::from(1).bits == 0x3f80 && static_cast<float>(reel::BFloat16{0x4000}) == 2);
  EXPECT(promote_types(DType::int32, DType::float32) == DType::float32);
  EXPECT(cast(tensor(1.9F), DType::int32).item<int>() == 1);
}

void shapes() {
  reel::Dims dims{2, std::size_t{3}};
  dims.push_back(5);
  dims.back() = 4;
  dims[0] = 2;
  const Shape shape = dims;
  EXPECT(shape.size() == 3 && !shape.empty() && shape[1] == 3 && shape.back() == 4 && shape.product() == 24);
  EXPECT(shape.end() - shape.begin() == 3 && dims.end() - dims.begin() == 3 && reel::max_rank >= 8);
  EXPECT(shape.slice(1, 3).concat(reel::Dims::filled(2, 1)) == Shape(std::vector{3, 4, 1, 1}));
  EXPECT(to_string(shape) == "[2, 3, 4]" && printed(Shape()) == "[]");
  EXPECT(dense_strides(shape) == reel::Strides{12, 4, 1});
  EXPECT(reel::broadcast_shapes({2, 1}, {3}) == Shape{2, 3} && reel::broadcasts_to({3}, {2, 3}));
  EXPECT(broadcast_strides(reel::Layout{.shape = {3}, .strides = {1}, .offset = 0}, 2) ==
         reel::Strides{0, 1});
  EXPECT(reel::Axes(0, -1).resolve(shape, "op") == Shape{0, 2} && reel::Axes().resolve(shape, "op").empty());
  EXPECT(reel::Axes::all().resolve(shape, "op") == reel::Axes(std::vector{0, 1, 2}).resolve(shape, "op"));
  EXPECT(resolve_axis(-1, shape, "op") == 2);
  EXPECT_THROWS(reel::InvalidArgument, resolve_axis(3, shape, "op"));
}

void making_and_reading() {
  const Tensor x = tensor({{1.F, 2.F}, {3.F, 4.F}}, {.dtype = DType::float32, .device = reel::cpu()});
  EXPECT(x.defined() && !Tensor().defined() && x.rank() == 2 && x.size() == 4 && x.shape(-1) == 2);
  EXPECT(x.dtype() == DType::float32 && x.device() == reel::cpu() && x.id() == Tensor(x).id());
  EXPECT(x.is_dense() && x.strides() == x.layout().strides && x.data<float>()[3] == 4);
  EXPECT(x.to_vector<int>() == std::vector{1, 2, 3, 4} && (x > 2).to_vector<bool>()[2]);
  EXPECT(to_string(x) == printed(x) && mentions(printed(x), "float32"));
  std::array<float, 4> array{};
  std::vector<double> vector(4);
  x.copy_to(std::span(array));
  x.copy_to(vector);
  EXPECT(array[1] == 2 && vector[2] == 3);

  EXPECT(tensor(2.).dtype() == DType::float64 && tensor({1, 2}).dtype() == DType::int32);
  EXPECT(tensor(std::complex<float>(1, 2)).item<std::complex<float>>().imag() == 2);
  EXPECT(shaped(tensor({{1.F}, {2.F}}), {2, 1}) && shaped(tensor({{{1, 2}}}), {1, 1, 2}));
  EXPECT(shaped(tensor({{{{1, 2}}}}), {1, 1, 1, 2}) && shaped(tensor(vector), {4}));
  EXPECT(same(reel::from_values(array, {2, 2}, {.dtype = DType::float64}), x));
  const auto kept = std::make_shared<std::vector<float>>(4, 1.F);
  EXPECT(reel::borrow(*kept, {4}, {.device = reel::cpu(), .keep_alive = kept}).data<float>() == kept->data());
  EXPECT(has(reel::zeros({1}), {0}) && has(reel::ones({2}), {1, 1}) && has(reel::full({}, 3), {3}));
  EXPECT(has(sum(zeros_like(x) + ones_like(x) + full_like(x, 2)), {12}));
}

void variables() {
  const reel::Variable v(tensor({1.F}), {.name = "v", .trainable = false});
  EXPECT(v.defined() && !reel::Variable().defined() && v.name() == "v" && !v.trainable());
  EXPECT(v.shape() == Shape{1} && v.dtype() == DType::float32 && v.id() == reel::Variable(v).id());
  const Tensor before = v;
  v.set_trainable(true);
  v.assign(v * 2);
  v.update([](Tensor& value) { value += 1; });
  EXPECT(v.trainable() && has(before, {1}) && has(v.value(), {3}));
  const reel::Device other = reel::make_cpu_device();
  v.move_to(other);
  EXPECT(v.device() == other && before.to(other).device() == other);
}

void devices() {
  const reel::Device device = reel::make_cpu_device(
      {.threads = 1, .instruction_set = reel::cpu_instruction_sets().front(), .arena_bytes = 0});
  EXPECT(device.defined() && !reel::Device().defined() && device != reel::cpu());
  EXPECT(printed(device) == device.name() && !device.description().empty());
  {
    const reel::DeviceScope scope(device);
    EXPECT(reel::default_device() == device);
    device.set_strict(true);
    const Tensor x = reel::ones({100'000});
    device.synchronize();
    EXPECT(device.memory().live_bytes >= 4 * x.size());
  }
  device.trim_memory();
  device.reset_peak_memory();
  const reel::MemoryStats memory = device.memory();
  EXPECT(memory.peak_bytes == memory.live_bytes && memory.cached_bytes == 0);
  const reel::DeviceStats stats = device.stats();
  EXPECT(stats.allocations > 0 && stats.fallbacks + stats.dispatches + stats.submits + stats.waits == 0);
  EXPECT(reel::open_device("cpu") == reel::cpu() && reel::open_device("cpu", {.threads = 1}) != reel::cpu());
  EXPECT_THROWS(reel::InvalidArgument, reel::open_device("abacus"));
}

void randomness() {
  reel::Generator generator(7, 1);
  const reel::RandomStream stream = generator.next();
  EXPECT(stream.key == 7 && stream.draw == 1 && generator.split().seed() != generator.seed() &&
         generator.draws() == 3);
  EXPECT(reel::RandomStream().block(0)[0] == 0x6627e8d5);  // The known answer of Philox4x32-10.
  reel::seed(5);
  EXPECT(reel::default_generator().seed() == 5);

  const reel::RandomOptions options{.dtype = DType::float64, .device = reel::cpu(), .generator = &generator};
  const auto mean_near = [](const Tensor& x, double value) {
    return std::abs(mean(x).item<double>() - value) < 0.1;
  };
  const Shape many{10'000};
  EXPECT(mean_near(random_uniform(many, 2, 4, options), 3) && mean_near(random_uniform(many, options), 0.5));
  EXPECT(mean_near(random_normal(many, 2, 1, options), 2) && mean_near(random_normal(many, options), 0));
  EXPECT(mean_near(truncated_normal(many, 2, 1, options), 2) &&
         mean_near(truncated_normal(many, options), 0));
  EXPECT(mean_near(random_uniform_int(many, 0, 3), 1) && mean_near(random_gamma(many, 4, 2, options), 2));
  EXPECT(has(sort(reel::random_permutation(3)), {0, 1, 2}));
  EXPECT(has(multinomial(log(tensor({0.F, 1.F})), 2, {.generator = &generator}), {1, 1}));
  const Tensor dropped =
      dropout(reel::ones({10'000, 2}), 0.5, {.noise_shape = Shape{10'000, 1}, .generator = &generator});
  EXPECT(mean_near(dropped, 1) && has(max(variance(dropped, 1)), {0}));
}

void debugging() {
  const Tensor zero = reel::zeros({2});
  {
    const reel::FiniteCheck check({.allow_infinity = true});
    EXPECT(has(isinf(1 / zero), {1, 1}));
    EXPECT_THROWS(reel::NotFinite, zero / zero);
  }
  const reel::Profiler profiler;
  exp(zero);
  const reel::KernelProfile kernel = profiler.kernels().at(0);
  EXPECT(kernel.calls == 1 && kernel.seconds >= 0 && kernel.bytes == 16 &&
         mentions(printed(profiler), kernel.name));
  std::ostringstream trace;
  profiler.write_chrome_trace(trace);
  EXPECT(mentions(trace.str(), kernel.name));
}

}  // namespace

void use_tensors() {
  dtypes();
  shapes();
  making_and_reading();
  variables();
  devices();
  randomness();
  debugging();
}

}  // namespace compat
