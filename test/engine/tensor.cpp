#include <complex>
#include <cstdint>
#include <limits>
#include <memory>
#include <thread>
#include <vector>

#include <reel/cpu_device.hpp>
#include <reel/ops.hpp>
#include <reel/storage.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

template <class T>
concept Comparable = requires(T a, T b) { a == b; };
static_assert(!Comparable<Tensor> && !std::is_constructible_v<bool, Tensor>);
static_assert(std::is_convertible_v<Variable, Tensor> && !std::is_convertible_v<Tensor, Variable>);

TEST_CASE("a history that grows by a little at a time is rarely copied, and no tensor changes", "[tensor]") {
  constexpr int length = 200;
  const auto step = [](const Tensor& history, float value) {
    return slice(concat({history, tensor({value})}), {1}, {length});
  };
  std::vector<Tensor> histories{arange(0.F, length)};
  int copies = 0;
  for (int t = 0; t < 300; ++t) {
    const Tensor last = histories.back();
    histories.push_back(step(last, static_cast<float>(length + t)));
    copies += storage::buffer(histories.back()) != storage::buffer(last) ? 1 : 0;
    // The room behind `last` is taken by now.
    CHECK(index(step(last, -1), {-1}).item<float>() == -1);
  }
  CHECK(copies <= 7);
  for (float first = 0; const Tensor& history : histories)
    CHECK_FINE(difference(history, arange(0.F, length) + first++, exact));
  // Only the outermost axis can grow in place.
  Tensor rows = zeros({2, 40});
  for (int t = 0; t < 4; ++t) rows = concat({rows, tensor({{1.F}, {2.F}})}, 1);
  CHECK_FINE(difference(sum(rows, 1), {2}, {4, 8}, exact));
}

TEST_CASE("literals give shape and dtype", "[tensor]") {
  CHECK_FINE(difference(tensor({{1.F}, {2.F}}), {2, 1}, {1, 2}, exact));
  CHECK_FINE(difference(tensor({{{1, 2}}, {{3, 4}}}), {2, 1, 2}, {1, 2, 3, 4}, exact));
  CHECK(tensor(2.F).rank() == 0);
  CHECK(tensor({2.F}).rank() == 1);
  CHECK(tensor(2.0).dtype() == DType::float64);
  CHECK(tensor({true}).dtype() == DType::boolean);
  CHECK(tensor({1, 2}, {.dtype = DType::float16}).dtype() == DType::float16);
  CHECK(tensor(std::complex<float>(1, 2)).item<std::complex<float>>() == std::complex<float>(1, 2));
  CHECK_REFUSED(InvalidArgument, "different lengths, 2 and 1", tensor({{1, 2}, {3}}));
  CHECK_REFUSED(InvalidArgument, "3 values do not fill shape [2, 2]",
                from_values(std::vector<float>(3), {2, 2}));
}

TEST_CASE("reads convert, and check their size", "[tensor]") {
  const Tensor x = transpose(tensor({{1.5F, -2.5F}, {0.F, 4.F}}));
  CHECK(x.to_vector<int>() == std::vector{1, 0, -2, 4});
  CHECK(x.to_vector<bool>() == std::vector{true, false, true, true});
  CHECK(x.data<float>()[x.strides()[0]] == -2.5F);
  // Just above a tie, by less than float32 can hold.
  CHECK(tensor(1 + 0x1p-11 + 0x1p-40).item<Float16>().bits == 0x3c01);
  CHECK_REFUSED(InvalidArgument, "item: a tensor of shape [2, 2] has 4 elements", x.item<float>());
  CHECK_REFUSED(InvalidArgument, "holds float32, not int32", x.data<int>());
  CHECK_REFUSED(InvalidArgument, "undefined", Tensor().shape());
}

TEST_CASE("copies share an id, and every result has its own", "[tensor][threads]") {
  const Tensor x = ones({2, 2});
  CHECK(Tensor(x).id() == x.id());
  CHECK(reshape(x, {4}).id() != x.id());
  CHECK(reshape(x, {4}).data<float>() == x.data<float>());
  std::uint64_t elsewhere = 0;
  std::thread([&] { elsewhere = ones({}).id(); }).join();
  CHECK(elsewhere != ones({}).id());
}

TEST_CASE("a buffer is reused only when nobody can tell", "[tensor]") {
  const Shape shape{4096};
  SECTION("moved in and solely owned") {
    Tensor x = ones(shape);
    const auto* buffer = x.data<float>();
    const std::uint64_t id = x.id();
    const Tensor y = exp(std::move(x) * 0);
    CHECK(y.data<float>() == buffer);
    CHECK(y.id() != id);
    CHECK(sum(y).item<int>() == 4096);
  }
  SECTION("not while a copy or a view lives") {
    for (const bool as_view : {false, true}) {
      Tensor x = ones(shape);
      const Tensor other = as_view ? slice(x, {0}, {4096}) : x;
      const Tensor y = std::move(x) + 1;
      CHECK(sum(y).item<int>() == 8192);
      CHECK(sum(other).item<int>() == 4096);
    }
  }
  SECTION("not when borrowed") {
    std::vector<float> memory(4096, 1);
    CHECK(sum(borrow(memory, shape) + 1).item<int>() == 8192);
    CHECK(memory == std::vector<float>(4096, 1));
    CHECK(borrow(memory, shape).data<float>() == memory.data());
  }
}

TEST_CASE("tensors keep their device and borrowed memory alive", "[tensor][threads]") {
  auto memory = std::make_shared<std::vector<float>>(3, 2.F);
  const std::weak_ptr<void> watch = memory;
  Tensor view = flatten(borrow(*memory, {3, 1}, {make_cpu_device({.threads = 2}), memory}));
  memory.reset();
  CHECK(sum(view).item<int>() == 6);
  CHECK(!watch.expired());
  std::thread([dropped = std::move(view)] {}).join();
  CHECK(watch.expired());
}

TEST_CASE("printing", "[tensor]") {
  CHECK(to_string(tensor({{-1.F, 0.5F}, {2.F, 40.F}})) ==
        "[[ -1, 0.5],\n [  2,  40]] (float32 [2, 2] on cpu)");
  CHECK(to_string(tensor(std::numeric_limits<std::int64_t>::max())) ==
        "9223372036854775807 (int64 [] on cpu)");
  CHECK(to_string(tensor({true, false})) == "[ true, false] (bool [2] on cpu)");
  CHECK(to_string(tensor(std::complex<float>(1, -2))) == "1-2i (complex64 [] on cpu)");
  CHECK(to_string(zeros({2, 0})) == "[] (float32 [2, 0] on cpu)");
  CHECK(to_string(Tensor()) == "undefined");
  const std::string row = "[7, 7, 7, ..., 7, 7, 7]";
  CHECK(to_string(broadcast_to(tensor(7), {2, 1'000'000'000'000})) ==
        "[" + row + ",\n " + row + "] (int32 [2, 1000000000000] on cpu)");
}

TEST_CASE("a variable's old values never change", "[variable]") {
  const Variable v(ones({4096}), {.name = "v"});
  const auto add_one = [](Tensor& value) { value = std::move(value) + 1; };
  const Tensor before = v;
  v.update(add_one);
  CHECK(sum(before).item<int>() == 4096);
  const auto* buffer = v.value().data<float>();
  v.update(add_one);
  CHECK(v.value().data<float>() == buffer);
  CHECK(mean(v).item<int>() == 3);

  std::vector<float> memory(4096, 5);
  v.assign(borrow(memory, {4096}));
  memory[0] = 0;
  CHECK(min(v).item<int>() == 5);
  CHECK_REFUSED(InvalidArgument, "variable 'v' holds float32 [4096], but was given float32 [2]",
                v.assign(ones({2})));
  CHECK_REFUSED(InvalidArgument, "is on cpu, but the value is on cpu#",
                v.assign(ones({4096}, {.device = make_cpu_device()})));
  CHECK(!Variable(tensor(1)).trainable());
}

TEST_CASE("a failed update leaves no wrong value, and assigning mends it", "[variable]") {
  const Variable v(ones({2}), {.name = "v"});
  CHECK_REFUSED(InvalidArgument, "inside its own update", v.update([&](Tensor& value) { value += v; }));
  CHECK(sum(v).item<int>() == 2);
  CHECK_REFUSED(InvalidArgument, "was given float32 [5]", v.update([](Tensor& value) { value = ones({5}); }));
  CHECK_REFUSED(InvalidArgument, "'v' lost its value", v.value());
  v.assign(ones({2}));
  std::vector<float> memory{3, 4};
  v.update([&](Tensor& value) { value = borrow(memory, {2}); });
  memory[0] = 0;
  CHECK(sum(v).item<int>() == 7);
}

TEST_CASE("readers see whole values while a variable is updated", "[variable][threads]") {
  const Variable v(zeros({5000}));
  std::thread writer([&] {
    for (int i = 0; i < 2000; ++i) v.update([](Tensor& value) { value = std::move(value) + 1; });
  });
  int torn = 0;
  for (int i = 0; i < 2000; ++i) {
    const Tensor value = v;
    torn += min(value).item<int>() != max(value).item<int>() ? 1 : 0;
  }
  writer.join();
  CHECK(torn == 0);
  CHECK(max(v).item<int>() == 2000);
}

}  // namespace
}  // namespace reel::test
