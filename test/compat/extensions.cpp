// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// Kernels, grad configs and backends from outside the library.

#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include <reel/backend.hpp>
#include <reel/grad_config.hpp>
#include <reel/portable_kernels.hpp>
#include <reel/storage.hpp>

#include "areas.hpp"

namespace compat {
namespace {

namespace storage = reel::storage;

/// (a, b, absent) -> factor a b.
struct Product {
  static constexpr std::string_view name = "compat_product";
  static constexpr bool in_place = true;
  float factor = 1;

  static reel::TensorSpec infer(reel::Inputs inputs) {
    EXPECT(inputs.size() == 3 && inputs.has(1) && !inputs.has(2));
    return {.shape = inputs[0].shape(), .dtype = inputs[0].dtype()};
  }
};
static_assert(reel::Kernel<Product>);

void multiply_elements(const Product& kernel, const reel::KernelCall& call) {
  EXPECT(call.backend.info().host_memory && call.input<float>(2) == nullptr);
  for (std::int64_t i = 0; i < call.outputs[0].size(); ++i)
    call.output<float>()[i] = kernel.factor * call.input<float>(0)[i] * call.input<float>(1)[i];
}

Tensor product_gradient(const reel::Backward<Product>& g) {
  const reel::BackwardContext& context = g;
  EXPECT(context.index() == 0 && g.input_count() == 3 && g.output_count() == 1 && !g.has_input(2));
  EXPECT(g.input_shape(0) == g.output_shape() && g.input_dtype(0) == g.output_dtype() &&
         g.output().defined());
  if (g.wants(1)) g.give(1, g.dy() * g.kernel().factor * g.input(0));
  return g.take_dy() * g.kernel().factor * g.input(1);
}

/// () -> 1 and 2.
struct OneAndTwo {
  static constexpr std::string_view name = "compat_one_and_two";
  static std::array<reel::TensorSpec, 2> infer(reel::Inputs /*none*/) { return {}; }
};

/// (x) -> the first row of x, as a view.
struct FirstRow {
  static constexpr std::string_view name = "compat_first_row";
  static reel::Layout view(const Tensor& x) { return {{x.shape(1)}, {x.strides()[1]}, x.layout().offset}; }
};

/// (x) -> x, which is only recorded, and whose gradient is negated.
struct Reversal {
  static constexpr std::string_view name = "compat_reversal";
};

void kernels_and_gradients() {
  const reel::Device device = reel::make_cpu_device();
  const reel::DeviceScope scope(device);
  reel::KernelTable& table = device.backend().kernels();
  const reel::KernelTable::Function<Product> function = multiply_elements;
  table.add<Product>(function, {.dtypes = {DType::float32}, .strided = false});
  table.add<OneAndTwo>([](const OneAndTwo& /*kernel*/, const reel::KernelCall& call) {
    *call.output<float>(0) = 1;
    *call.output<float>(1) = 2;
  });
  EXPECT(table.contains(Product::name) && !table.contains(FirstRow::name));

  constexpr reel::Saved saved = reel::save::input(0, 1) | reel::save::output();
  static_assert(saved.inputs == 3 && saved.outputs == 1);
  reel::register_gradient<Product>({
      reel::GradRule<Product>{.saved = saved, .compute = product_gradient},
      {reel::save::all_inputs, [](auto& g) { return g.dy() * g.kernel().factor * g.input(0); }},
      {},
  });
  reel::register_gradient<Reversal>({{reel::save::nothing, [](auto& g) { return -g.dy(); }}});
  reel::mark_not_differentiable<FirstRow>();

  const auto [one, two] = reel::run_on(device, OneAndTwo{});
  const auto product = [](const Tensor& a, const Tensor& b) { return reel::run(Product{3}, a, b, Tensor()); };
  const std::array gradients = reel::grad(product)(one, two);
  EXPECT(has(gradients[0], {6}) && has(gradients[1], {3}));
  const std::array list{two, two, Tensor()};
  const std::array<const Tensor*, 1> pointers{list.data()};
  EXPECT(has(reel::run(Product{}, std::span<const Tensor>(list)), {4}));
  EXPECT(reel::Inputs(list)[0].id() == reel::Inputs(pointers)[0].id());
  EXPECT_THROWS(reel::InvalidArgument, reel::Inputs(list)[3]);

  const auto first_row = [](const Tensor& x) { return reel::run_view(FirstRow{}, x); };
  EXPECT(has(first_row(counting({2, 2})), {0, 1}));
  EXPECT_THROWS(reel::GradientError, reel::grad(first_row)(counting({2, 2})));
  const auto reversed = [](const Tensor& x) {
    Tensor y = storage::alias(x);
    reel::record(Reversal{}, {&x, 1}, {&y, 1});
    return y;
  };
  EXPECT(has(reel::grad(reversed)(one), {-1}));

  reel::unregister_kernel<Product>();
  EXPECT(!table.contains(Product::name));
  table.add<Product>(function);
  EXPECT_THROWS(reel::GradientError, reel::grad(product)(one, two));
}

void raw_storage() {
  reel::Backend& host = reel::cpu().backend();
  const std::array values{1.F, 2.F, 3.F};
  const Tensor odd = storage::wrap(host, values.data(), {{2}, DType::float32}, {2}, nullptr);
  EXPECT(has(odd, {1, 3}) && storage::dense(odd).is_dense() && &storage::backend(odd) == &host);
  const Tensor fresh = storage::allocate(host, {{1}, DType::float32}, "compat");
  *storage::address<float>(fresh) = 1;
  EXPECT(has(storage::view(fresh, {{2}, {0}, 0}), {1, 1}));
  EXPECT(storage::view(fresh, fresh.layout(), DType::int32, "compat").item<int>() == 0x3f800000);
}

/// A device whose memory the engine cannot see. Its buffers are vectors of bytes.
class Vault final : public reel::Backend {
 public:
  using Buffer = std::vector<std::byte>;

  Vault()
      : Backend({.name = "vault",
                 .description = "opaque memory",
                 .host_memory = false,
                 .fallback = reel::cpu()}) {
    add_portable_kernels(kernels());
  }

  void* allocate(std::size_t bytes) override { return std::make_unique<Buffer>(bytes).release(); }
  void release(void* buffer, std::size_t /*bytes*/) noexcept override {
    std::default_delete<Buffer>()(static_cast<Buffer*>(buffer));
  }
  void upload(const void* from, const Tensor& to) override {
    std::memcpy(element(to, 0), from, bytes_of(to));
  }
  void download(const Tensor& from, void* to) override { std::memcpy(to, element(from, 0), bytes_of(from)); }
  void copy(const Tensor& from, const Tensor& to) override {
    for (std::int64_t i = 0; i < to.size(); ++i)
      std::memcpy(element(to, i), element(from, i), size_of(to.dtype()));
  }
  void launch(const reel::BoundKernel& kernel) override {
    ++launches_;
    kernel();
  }
  std::unique_ptr<reel::Stopwatch> start_stopwatch() override { return std::make_unique<Metronome>(); }
  void synchronize() override { ++waits_; }
  reel::DeviceStats stats() const override { return {.dispatches = launches_, .waits = waits_}; }
  reel::MemoryStats memory() const override { return Backend::memory(); }
  void reset_peak_memory() override { Backend::reset_peak_memory(); }
  void trim_memory() override { Backend::trim_memory(); }

 private:
  struct Metronome final : reel::Stopwatch {
    double stop() override { return 0.5; }
  };

  static std::size_t bytes_of(const Tensor& x) {
    return static_cast<std::size_t>(x.size()) * size_of(x.dtype());
  }
  /// Element `i` in row-major order.
  static std::byte* element(const Tensor& x, std::int64_t i) {
    std::int64_t at = x.layout().offset;
    for (int axis = x.rank() - 1; axis >= 0; i /= x.shape(axis--))
      at += i % x.shape(axis) * x.strides()[axis];
    return static_cast<Buffer*>(storage::buffer(x))->data() +
           static_cast<std::size_t>(at) * size_of(x.dtype());
  }

  std::int64_t launches_ = 0;
  std::int64_t waits_ = 0;
};

/// A device in host memory, which needs nothing but `copy`.
class Annex final : public reel::Backend {
 public:
  Annex() : Backend({.name = "annex", .fallback = reel::cpu()}) {}
  void copy(const Tensor& from, const Tensor& to) override { reel::cpu().backend().copy(from, to); }
};

void backends() {
  const reel::Device vault(std::make_shared<Vault>());
  const Tensor x = storage::transfer(counting({2}), vault.backend());
  EXPECT(vault.description() == "opaque memory" && has(x + x, {0, 2}) && vault.stats().fallbacks == 1);
  {
    const reel::Profiler profiler;
    EXPECT(has(reel::concat({x, x}), {0, 1, 0, 1}) && profiler.kernels().at(0).seconds == 0.5);
  }
  EXPECT(vault.stats().dispatches == 1 && vault.stats().waits > 0);
  const auto lent = std::make_shared<Vault::Buffer>(3, std::byte{7});
  EXPECT(has(storage::wrap_buffer(vault.backend(), lent, lent->size(), {{2}, DType::uint8}, 1, "compat"),
             {7, 7}));
  vault.set_strict(true);
  EXPECT_THROWS(reel::DeviceError, x + x);

  const reel::Device annex(std::make_shared<Annex>());
  EXPECT(has(square(tensor({3.F}, {.device = annex})), {9}) && annex.stats().fallbacks == 1);
}

}  // namespace

void use_extensions() {
  kernels_and_gradients();
  raw_storage();
  backends();
}

}  // namespace compat
