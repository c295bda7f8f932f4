#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <reel/detail/pool.hpp>
#include <reel/device.hpp>
#include <reel/kernel.hpp>

namespace reel {

namespace detail {
struct Fallback;
}

/// What a kernel's implementation is given. The inputs have passed `infer`. The outputs are dense and not yet
/// written, and at least one of them has elements.
struct KernelCall {
  /// The backend that runs it.
  Backend& backend;
  /// What the kernel reads.
  Inputs inputs;
  /// What it writes.
  std::span<const Tensor> outputs;

  /// The first element of input `i` in host memory; null if the input is absent.
  template <class T>
  const T* input(int i) const {
    return inputs.has(i) ? storage::address<const T>(inputs[i]) : nullptr;
  }
  /// The first element of output `i` in host memory.
  template <class T>
  T* output(int i = 0) const {
    return storage::address<T>(outputs[static_cast<std::size_t>(i)]);
  }
};

/// What an implementation of a kernel can take.
struct KernelOptions {
  /// A call in which any input or output has another dtype counts as a kernel that the device lacks.
  DTypeSet dtypes = dtypes::all;
  /// Whether it reads inputs of any layout. If not, the engine makes them dense first.
  bool strided = false;
  /// Whether it takes these inputs; null if it takes all. If not, that too counts as a kernel that the device
  /// lacks.
  bool (*takes)(Inputs inputs) = nullptr;
};

class KernelTable;

namespace detail {

/// An implementation with its type erased.
struct KernelEntry {
  void (*function)() = nullptr;
  void (*invoke)(void (*function)(), const void* kernel, const KernelCall& call) = nullptr;
  KernelOptions options{};
};

/// The implementation in row `index`, or null.
inline const KernelEntry* find_kernel(const KernelTable& table, int index) noexcept;

REEL_API void unregister_kernel(const KernelType& type) noexcept;

}  // namespace detail

/// The kernels that one backend implements. Kernels may be added while others run.
class REEL_API KernelTable {
 public:
  KernelTable(const KernelTable&) = delete;
  KernelTable& operator=(const KernelTable&) = delete;

  /// An implementation of the kernel `K`.
  template <Kernel K>
  using Function = void (*)(const K& kernel, const KernelCall& call);

  /// Adds the implementation of `K`. Throws if there is one already.
  template <Kernel K>
  void add(std::type_identity_t<Function<K>> function, KernelOptions options = {}) {
    add(detail::kernel_type<K>, {reinterpret_cast<void (*)()>(function), invoke<K>, options});
  }

  /// Whether there is an implementation of the kernel with this name.
  bool contains(std::string_view name) const;

 private:
  friend class Backend;
  friend const detail::KernelEntry* detail::find_kernel(const KernelTable& table, int index) noexcept;
  friend void detail::unregister_kernel(const detail::KernelType& type) noexcept;

  struct Row {
    std::atomic<bool> claimed{false};
    std::atomic<bool> ready{false};
    detail::KernelEntry entry;
  };

  KernelTable() noexcept;
  ~KernelTable();

  template <Kernel K>
  static void invoke(void (*function)(), const void* kernel, const KernelCall& call) {
    reinterpret_cast<Function<K>>(function)(*static_cast<const K*>(kernel), call);
  }
  void add(const detail::KernelType& type, const detail::KernelEntry& entry);

  std::array<Row, detail::max_kernels> rows_{};
  KernelTable* next_ = nullptr;  // In the list of all tables.
};

/// Takes back the grad config of `K` and its implementations on every device, and frees its name. A plug-in
/// that shares Reel with its host does this before it is unloaded, once no thread runs `K` and no tape holds
/// it.
template <Kernel K>
void unregister_kernel() noexcept {
  detail::unregister_kernel(detail::kernel_type<K>);
}

inline const detail::KernelEntry* detail::find_kernel(const KernelTable& table, int index) noexcept {
  const KernelTable::Row& row = table.rows_[static_cast<std::size_t>(index)];
  return row.ready.load(std::memory_order_acquire) ? &row.entry : nullptr;
}

/// An implementation with its arguments, as `Backend::launch` gets it.
class BoundKernel {
 public:
  /// For the engine.
  BoundKernel(const detail::KernelEntry& entry, const void* kernel, const KernelCall& call) noexcept
      : entry_(entry), kernel_(kernel), call_(call) {}

  /// Runs it.
  void operator()() const { entry_.invoke(entry_.function, kernel_, call_); }

 private:
  const detail::KernelEntry& entry_;
  const void* kernel_;
  const KernelCall& call_;
};

/// Measures, on a device's own clock, the work that the device is given from the moment of its making.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  /// Waits for that work, and gives its seconds. It is called at most once.
  virtual double stop() = 0;
};

/// What the engine has to know about a backend.
struct BackendInfo {
  /// A short name for messages, such as "vulkan:0".
  std::string name{};
  /// The hardware, in words.
  std::string description{};
  /// Whether tensors lie in ordinary memory. The engine then allocates them from the backend's pool, and
  /// reads and writes them directly. If not, override `allocate`, `release`, `upload` and `download`.
  bool host_memory = true;
  /// Where the kernels run that this backend lacks.
  Device fallback{};
  /// The 16-bit floats to which its products round their operands, where the precision allows that.
  DTypeSet matrix_unit_dtypes{};
};

/// A kind of device. Derive from it, fill `kernels()` in the constructor, and hand a `std::shared_ptr` of it
/// to `Device`. Any thread may call any member at any time.
class REEL_API Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend();

  /// What it was constructed with.
  const BackendInfo& info() const noexcept { return info_; }
  /// The kernels that it implements.
  KernelTable& kernels() noexcept { return kernels_; }

  /// A buffer of `bytes > 0` bytes, as a handle that only this backend has to understand.
  virtual void* allocate(std::size_t bytes);
  /// Takes back a buffer. Work that uses it may still be under way.
  virtual void release(void* buffer, std::size_t bytes) noexcept;
  /// Fills the new, dense, non-empty tensor `to` from host memory, which is not read after the call.
  virtual void upload(const void* from, const Tensor& to);
  /// Copies the dense, non-empty tensor `from` to host memory, waiting for it to be computed.
  virtual void download(const Tensor& from, void* to);
  /// Copies between two non-empty tensors of this backend of one shape and dtype, and of any layouts.
  virtual void copy(const Tensor& from, const Tensor& to) = 0;

  /// Runs an implementation. Override it to set up what every kernel needs.
  virtual void launch(const BoundKernel& kernel) { kernel(); }
  /// For `Profiler`. Null, as by default, has it use the host's clock, which also counts the round trip.
  virtual std::unique_ptr<Stopwatch> start_stopwatch() { return nullptr; }

  /// See `Device::synchronize`.
  virtual void synchronize() {}
  /// See `Device::stats`. The engine fills in `fallbacks`.
  virtual DeviceStats stats() const;
  /// See `Device::memory`.
  virtual MemoryStats memory() const;
  /// See `Device::reset_peak_memory`.
  virtual void reset_peak_memory();
  /// See `Device::trim_memory`.
  virtual void trim_memory();

  /// Host memory for tensors' headers, tapes and scratch space. Like its type, it is not promised.
  detail::Pool& pool() noexcept { return pool_; }

 protected:
  /// A backend without kernels.
  explicit Backend(BackendInfo info);

 private:
  friend class Device;
  friend struct detail::Fallback;

  BackendInfo info_;
  detail::Pool pool_;
  std::atomic<bool> strict_{false};
  std::atomic<std::int64_t> fallbacks_{0};
  KernelTable kernels_;
};

}  // namespace reel
