#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/kernel.hpp>
#include <reel/variable.hpp>

// The captured graph: the kernel calls that a function made, as data that can be rewritten, run again or
// exported.
namespace reel::detail {

/// A descriptor of any type. Copies share it.
class REEL_API AnyKernel {
 public:
  AnyKernel(const KernelType& type, const void* kernel);
  template <class K>
    requires(!std::same_as<K, AnyKernel> && Kernel<K>)
  AnyKernel(const K& kernel) : AnyKernel(kernel_type<K>, &kernel) {}

  const KernelType& type() const noexcept { return *type_; }
  const void* data() const noexcept { return data_.get(); }
  /// Its random stream, or null. Only that of a descriptor which is not shared may be changed.
  RandomStream* stream() const noexcept {
    return type_->stream != nullptr ? static_cast<RandomStream*>(type_->stream(data_.get())) : nullptr;
  }
  template <Kernel K>
  bool is() const noexcept {
    return type_->name == K::name;
  }
  /// It must be a `K`, or start with one.
  template <class K>
  const K& as() const noexcept {
    return *static_cast<const K*>(data());
  }

 private:
  const KernelType* type_;
  std::shared_ptr<void> data_;
};

/// What `stop_gradient` is in a graph.
struct StopGradient {
  static constexpr std::string_view name = "stop_gradient";
};

struct REEL_API Graph {
  /// In place of a value's number.
  static constexpr int absent = -1;

  /// An argument, a variable as it is when the graph starts, a constant, or else the output of a call.
  struct Value {
    TensorSpec spec;
    Strides strides{};
    Device device{};
    Variable variable{};
    Tensor constant{};
    /// For a view, the value that owns the elements, and how many bytes after that one's first its own lies.
    int base = absent;
    std::int64_t shift = 0;
  };

  /// How a call makes its outputs.
  enum class Action : std::uint8_t {
    dispatch,  ///< A backend computes them.
    view,      ///< They look at the elements of the first input.
    transfer,  ///< The input is copied to another device.
    annotate,  ///< They are the last inputs again, and only a tape is told of the kernel and the other
               ///< inputs.
  };

  struct Call {
    AnyKernel kernel;
    Action action;
    std::vector<int> inputs;
    /// Consecutive numbers.
    std::vector<int> outputs;
    /// Bit i says that input i may be overwritten, if nothing else needs it.
    std::uint32_t donated = 0;
    /// Whether the function made it under a `NoGrad` of its own.
    bool paused = false;
  };

  struct Write {
    Variable variable;
    int value = absent;
  };

  const Value& operator[](int value) const { return values[static_cast<std::size_t>(value)]; }
  Value& operator[](int value) { return values[static_cast<std::size_t>(value)]; }
  int add(Value value);
  int add_constant(const Tensor& tensor);
  /// Lets `value` look at the elements of `other`, from `shift` bytes after its first on.
  void make_view(int value, int other, std::int64_t shift = 0);
  /// The value that owns the elements of `value`, which may be absent.
  int root(int value) const {
    return value != absent && (*this)[value].base != absent ? (*this)[value].base : value;
  }

  /// The first values are the arguments.
  int arguments = 0;
  std::vector<Value> values;
  /// Each after those that it depends on.
  std::vector<Call> calls;
  /// An undefined result is absent.
  std::vector<int> results;
  /// What variables hold when the graph ends.
  std::vector<Write> writes;
};

/// For a graph of only those calls that depend on the arguments or on chance. All else runs as usual, in
/// sight of the tapes, and its results are the graph's constants.
struct PartialCapture {
  /// Whether a call with a random stream counts as chance.
  std::function<bool(const Invocation&)> is_random;
  /// What was thrown if the function read such a value on the host, or wrote to a variable.
  std::string refusal{};
  /// The outputs of those calls that were still in use at the end.
  std::vector<Tensor> kept{};
};

struct CaptureOptions {
  /// The name that errors are reported under.
  std::string_view op;
  /// Whether the function runs as usual, so that its reads on the host and its writes to variables happen,
  /// but only this once. If not, it is only traced: kernels on what can change are skipped, a read of that
  /// throws, and writes go into the graph and not into the variables.
  bool freezes_effects = false;
  /// Whether variables and borrowed memory are among what can change, besides arguments and chance.
  bool variables_change = true;
  /// See `Observer::wants_common_kernels`.
  bool common_kernels = false;
  std::int64_t max_calls = INT32_MAX;
  PartialCapture* partial = nullptr;
};

/// Calls `f`, and gives the graph of what it computed from `arguments`, whose ids are their own.
REEL_API Graph capture(const CaptureOptions& options, std::span<const Tensor> arguments,
                       const std::function<std::vector<Tensor>()>& f);

/// Drops the calls that neither a result nor a write depends on.
REEL_API void drop_dead_calls(Graph& graph);

}  // namespace reel::detail
