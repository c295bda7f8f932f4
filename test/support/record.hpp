#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <reel/tensor.hpp>

#include "array.hpp"
#include "expect.hpp"

/// Declares the record of an op; the block that follows fills in `record`. From each record, ops/records.cpp
/// tests values, views as inputs, three orders of gradients, forward mode, `vmap`, every instruction set,
/// thread counts, Vulkan and bad input. Run one record with `reel-tests '[ops]' -c NAME`.
///
/// After the op's name come its `Aliases`: `REEL_RECORD(concat, .tfjs = "concat", .torch = "cat")`.
#define REEL_RECORD(name, ...)                                                               \
  void fill_##name(reel::test::Record& record);                                              \
  const reel::test::Registrar registrar_##name(__FILE__, #name, {__VA_ARGS__}, fill_##name); \
  void fill_##name(reel::test::Record& record)

/// Gives the heading under which docs/ops.md lists the records of this file. Files may share one.
#define REEL_FAMILY(title) \
  const reel::test::FamilyRegistrar REEL_NUMBERED(family_, __COUNTER__)(__FILE__, title)
// Two steps, so that the number is expanded before it is pasted.
#define REEL_NUMBERED(prefix, number) REEL_PASTED(prefix, number)
#define REEL_PASTED(prefix, number) prefix##number

namespace reel::test {

/// How to make one input of a case.
struct Input {
  Shape shape{};
  /// Elements are drawn evenly from `low` up to `high`; for integers and bools, `high` included.
  double low = -2;
  double high = 2;
  /// A float32 input is also tried as float64.
  DType dtype = DType::float32;
  /// If not empty, the elements themselves.
  std::vector<double> values{};
  bool differentiable = true;
};

inline Input real(const Shape& shape, double low = -2, double high = 2) { return {shape, low, high}; }
/// A real input that is not differentiated.
inline Input constant(const Shape& shape, double low = -2, double high = 2) {
  return {shape, low, high, DType::float32, {}, false};
}
inline Input integers(const Shape& shape, double low, double high, DType dtype = DType::int32) {
  return {shape, low, high, dtype, {}, false};
}
inline Input bools(const Shape& shape) { return integers(shape, 0, 1, DType::boolean); }
/// These very elements. They are not differentiated, so they may lie on kinks.
inline Input given(const Shape& shape, std::vector<double> values, DType dtype = DType::float32) {
  return {shape, 0, 0, dtype, std::move(values), false};
}

using Tensors = const std::vector<Tensor>&;
using Arrays = const std::vector<Array>&;

struct CaseOptions {
  /// For float32. float64 is held to a millionth of it.
  Tolerance tolerance{};
  /// The dtype of the result when the real inputs are float32. By default that of the first input.
  std::optional<DType> dtype{};
  /// How many orders of gradients are checked.
  int orders = 3;
  /// False for an op that passes through complex64. Its gradients are checked in
  /// float32, to the first two orders.
  bool float64 = true;
  /// Whether a GPU may hand some of it to the CPU.
  bool may_fall_back = false;
};

/// One call of an op, and what it must give.
struct Case {
  std::vector<Input> inputs;
  std::function<Tensor(Tensors)> op;
  std::function<Array(Arrays)> reference;
  CaseOptions options;
  /// If not empty, a `dy`, and then the gradient that it gives each differentiable input.
  std::vector<Array> gradients{};
  /// Whether its answers are PyTorch's: see stored.hpp.
  bool is_stored = false;
};

/// One call that must throw an `InvalidArgument` with `fragment` in its message, on every device. Its tensors
/// are made on the default device, and its result is read, since a GPU reports a bad index only then.
struct Refusal {
  std::string fragment;
  std::function<Tensor()> call;
};

/// What other libraries call an op. Several names are separated by ", ".
struct Aliases {
  /// Under `tf`, such as "image.resizeBilinear"; empty if TensorFlow.js has no such op.
  std::string_view tfjs{};
  /// Under `torch`, with "F" for `nn.functional`; "-" if PyTorch has no such op. A test fails if it is left
  /// out.
  std::string_view torch{};
};

/// All that is tested about one op.
struct Record {
  /// The public function's. It has a row in docs/ops.md, which is made by trying its first case.
  std::string name;
  Aliases aliases{};
  /// The `REEL_FAMILY` of the record's file. A test fails if there is none.
  std::string_view family{};
  std::vector<Case> cases{};
  std::vector<Refusal> refusals{};
  /// For cases of random shapes. It is seeded, so they are the same in each run.
  std::mt19937 random{1};

  void check(std::vector<Input> inputs, std::function<Tensor(Tensors)> op,
             std::function<Array(Arrays)> reference, CaseOptions options = {});
  void refuses(std::string fragment, std::function<Tensor()> call);

  /// A number from `low` to `high`, both included.
  std::int64_t pick(std::int64_t low, std::int64_t high);
  /// A shape of `rank` sizes, each from `low` to `high`.
  Shape pick_shape(int rank, std::int64_t low, std::int64_t high);
};

/// Adds a record to `all_records`.
struct Registrar {
  Registrar(const char* file, const char* name, const Aliases& aliases, void (*fill)(Record&));
};

/// Sets the `family` of a file's records.
struct FamilyRegistrar {
  FamilyRegistrar(const char* file, const char* title);
};

/// By name.
const std::vector<Record>& all_records();

}  // namespace reel::test
