#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <reel/storage.hpp>
#include <reel/tensor.hpp>

namespace reel {

struct RandomStream;

/// The tensors that a kernel is called with. An absent optional input is an undefined Tensor.
class REEL_API Inputs {
 public:
  /// The tensors that `pointers` point to.
  explicit Inputs(std::span<const Tensor* const> pointers) noexcept
      : pointers_(pointers.data()), size_(static_cast<int>(pointers.size())) {}
  /// A list of tensors.
  explicit Inputs(std::span<const Tensor> tensors) noexcept
      : tensors_(tensors.data()), size_(static_cast<int>(tensors.size())) {}

  /// How many there are, absent ones included.
  int size() const noexcept { return size_; }
  /// Input `i`. Throws if there are not that many.
  const Tensor& operator[](int i) const {
    if (i >= size_) refuse_index(i);
    return pointers_ != nullptr ? *pointers_[i] : tensors_[i];
  }
  /// Whether input `i` was given and is defined.
  bool has(int i) const { return i < size_ && (*this)[i].defined(); }

 private:
  [[noreturn]] void refuse_index(int i) const;

  const Tensor* const* pointers_ = nullptr;
  const Tensor* tensors_ = nullptr;
  int size_;
};

/// A kernel descriptor: a copyable aggregate of attributes, with
///
///     static constexpr std::string_view name;   // unique in the process; errors are reported under it
///     TensorSpec infer(Inputs) const;           // validates; std::array<TensorSpec, N> for N outputs
///     static constexpr bool in_place = true;    // optional
///
/// `in_place` promises that the kernel reads element i of every input before it writes element i of any
/// output, and reads no other, so that an output may take over the buffer of an input that was moved in.
///
/// For `compile`, a kernel that draws random numbers keeps its `RandomStream` in a member called `stream`.
template <class K>
concept Kernel = std::copy_constructible<K> && requires { std::string_view(K::name); };

namespace kernels {

/// Never defined. Argument-dependent lookup finds it for Reel's own descriptors, and for no others.
template <class K>
void is_built_in(const K& kernel);

}  // namespace kernels

namespace detail {

/// The most kernels that a process can know; the registries are plain arrays of this length.
inline constexpr int max_kernels = 1024;

/// What the engine knows about a descriptor's type.
struct REEL_API KernelType {
  std::string_view name;
  std::size_t size;
  bool in_place;
  /// Whether it joins its inputs along an axis, and does not copy a first one that is in its place already.
  bool appends;
  void (*copy)(void* to, const void* from);     ///< Null if copying the bytes will do.
  void (*destroy)(void* kernel);                ///< Null if there is nothing to do.
  bool (*equal)(const void* a, const void* b);  ///< Null if descriptors cannot be compared.
  void* (*stream)(void* kernel);                ///< Finds its `RandomStream`. Null if it has none.
  mutable std::atomic<int> cached_index{0};

  /// The kernel's row in every registry, never zero. Rows go by name, so shared libraries agree on them.
  int index() const {
    const int index = cached_index.load(std::memory_order_relaxed);
    return index != 0 ? index : assign_index();
  }
  int assign_index() const;
};

/// A trait, since a member of that name may mean something else in a user's kernel.
template <class K>
inline constexpr bool kernel_appends = false;

template <Kernel K>
consteval KernelType describe() {
  static_assert(alignof(K) <= alignof(std::max_align_t));
  constexpr bool in_place = requires { requires K::in_place; };
  void (*copy)(void*, const void*) = nullptr;
  void (*destroy)(void*) = nullptr;
  bool (*equal)(const void*, const void*) = nullptr;
  void* (*stream)(void*) = nullptr;
  if constexpr (!std::is_trivially_copyable_v<K>) {
    copy = [](void* to, const void* from) { new (to) K(*static_cast<const K*>(from)); };
    destroy = [](void* kernel) { static_cast<K*>(kernel)->~K(); };
  }
  // A user's operator== may not compile, as a defaulted one over a vector of tensors does not.
  if constexpr (requires(const K& kernel) {
                  is_built_in(kernel);
                  requires std::equality_comparable<K>;
                }) {
    equal = [](const void* a, const void* b) {
      return *static_cast<const K*>(a) == *static_cast<const K*>(b);
    };
  }
  if constexpr (requires { requires std::same_as<decltype(K::stream), RandomStream>; })
    stream = [](void* kernel) -> void* { return &static_cast<K*>(kernel)->stream; };
  return {K::name, sizeof(K), in_place, kernel_appends<K>, copy, destroy, equal, stream};
}

template <Kernel K>
REEL_PER_BINARY inline constinit KernelType kernel_type = describe<K>();

/// One call on its way through the engine.
struct Invocation {
  const KernelType& type;
  const void* kernel;
  Inputs inputs;
  std::span<Tensor> outputs;
};

/// Allocates the outputs that are undefined, runs the kernel and records it. Bit i of `donated` says that
/// input i was moved in; it is emptied if its buffer was taken. `backend` is needed only when there is no
/// input.
REEL_API void dispatch(const Invocation& call, const TensorSpec* specs, std::uint32_t donated,
                       Backend* backend);

/// Puts the call on every tape of this thread that watches one of its inputs.
REEL_API void record(const Invocation& call);

template <Kernel K>
auto run(const K& kernel, Inputs inputs, std::uint32_t donated, Backend* backend) {
  const auto specs = kernel.infer(inputs);
  if constexpr (std::is_same_v<decltype(specs), const TensorSpec>) {
    Tensor output;
    dispatch({kernel_type<K>, &kernel, inputs, {&output, 1}}, &specs, donated, backend);
    return output;
  } else {
    std::array<Tensor, std::tuple_size_v<decltype(specs)>> outputs;
    dispatch({kernel_type<K>, &kernel, inputs, outputs}, specs.data(), donated, backend);
    return outputs;
  }
}

/// The names of the kernels that the registries have seen; entry i is row i + 1.
REEL_API std::vector<std::string_view> kernel_names();

}  // namespace detail

/// Runs a kernel where its inputs live, and records it on the tapes that watch them. Gives a Tensor, or a
/// `std::array` of them. An input passed as an rvalue may lose its buffer to an output and become undefined,
/// but only once the kernel has succeeded.
template <Kernel K, class... Tensors>
  requires(sizeof...(Tensors) > 0 && (std::is_same_v<std::remove_cvref_t<Tensors>, Tensor> && ...))
auto run(const K& kernel, Tensors&&... inputs) {  // NOLINT(cppcoreguidelines-missing-std-forward)
  const std::array<const Tensor*, sizeof...(Tensors)> pointers{&inputs...};
  std::uint32_t donated = 0;
  std::uint32_t bit = 1;
  ((donated |= std::is_same_v<Tensors, Tensor> ? bit : 0, bit <<= 1U), ...);
  return detail::run(kernel, Inputs(pointers), donated, nullptr);
}

/// Runs a kernel on a list of inputs.
template <Kernel K>
auto run(const K& kernel, std::span<const Tensor> inputs) {
  return detail::run(kernel, Inputs(inputs), 0, nullptr);
}

/// Runs a kernel that has no inputs.
template <Kernel K>
auto run_on(const Device& device, const K& kernel) {
  return detail::run(kernel, Inputs(std::span<const Tensor>()), 0, &device.backend());
}

/// Tells the tapes that `outputs`, which were made without `run` and have fresh ids, are `kernel` applied to
/// `inputs`. Such a descriptor needs a grad config, but neither `infer` nor a backend.
template <Kernel K>
void record(const K& kernel, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  detail::record({detail::kernel_type<K>, &kernel, Inputs(inputs), outputs});
}

/// Runs a kernel that only changes the layout, on any device and without touching an element. Its descriptor
/// has `Layout view(const Tensor&) const` in place of `infer`.
template <Kernel K>
Tensor run_view(const K& kernel, const Tensor& x) {
  Tensor y = storage::view(x, kernel.view(x), x.dtype(), K::name);
  record(kernel, {&x, 1}, {&y, 1});
  return y;
}

/// The descriptors of Reel's own kernels, in `<reel/kernels/...>`, for backends that implement them. Like
/// `detail`, they are not promised: which kernels an op runs changes as it gets faster.
namespace kernels {

/// What `Tensor::to` records.
struct ToDevice {
  static constexpr std::string_view name = "to";
  Device source;
};

}  // namespace kernels
}  // namespace reel
