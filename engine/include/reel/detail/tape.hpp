#pragma once

#include <cstdint>
#include <span>

#include <reel/detail/arena.hpp>
#include <reel/grad_config.hpp>
#include <reel/kernel.hpp>

namespace reel::detail {

struct ThreadState;

/// The slot of a value that depends on nothing watched.
inline constexpr int no_slot = -1;

/// An input or output of a recorded call.
struct TapeValue {
  Tensor saved;                        ///< Undefined unless a rule needs it.
  const std::int64_t* dims = nullptr;  ///< Null for an absent input.
  const Backend* backend = nullptr;    ///< Only to compare with: it may be gone.
  int slot = no_slot;                  ///< Where the replay sums its gradient.
  std::uint8_t rank = 0;
  DType dtype = DType::float32;

  Shape shape() const { return std::span(dims, rank); }
};

/// A recorded call.
struct REEL_API TapeEntry {
  TapeEntry* previous = nullptr;
  TapeEntry* next = nullptr;
  const KernelType* type = nullptr;
  const GradConfig* config = nullptr;  ///< Null if the kernel had none.
  void* kernel = nullptr;
  std::span<TapeValue> inputs;
  std::span<TapeValue> outputs;

  /// Drops the saved tensors and the descriptor.
  void release() noexcept;
};

/// What a tape in forward mode has in place of entries: the tangents of the values that it follows.
class Tangents {
 public:
  virtual bool follows(std::uint64_t id) const noexcept = 0;
  /// Works out those of a call's outputs. Meanwhile only the tapes further out record.
  virtual void push(const Invocation& call) = 0;

 protected:
  ~Tangents() = default;
};

/// The recording half of a gradient tape: the calls on this thread that depend on a watched value, in order.
/// Every such value has a slot, a small number by which the replay indexes its arrays.
class REEL_API Tape {
 public:
  /// Starts recording.
  Tape(bool watches_variables, bool persistent) noexcept;
  /// The same in forward mode. It cannot watch or be replayed, and all that it follows has slot 0.
  explicit Tape(Tangents& tangents) noexcept : Tape(false, false) { tangents_ = &tangents; }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// Watches the tensor or variable `id`, which lives on `backend`. Gives its slot.
  int watch(std::uint64_t id, Backend& backend);
  /// The slot of a tensor or variable, or `no_slot`.
  int find(std::uint64_t id) const noexcept;

  /// Stops recording for good.
  void stop() noexcept;
  /// Stops recording and frees everything.
  void clear() noexcept;

  bool watches_variables() const noexcept { return watches_variables_; }
  /// Whether it outlasts its backward passes, and records them.
  bool persistent() const noexcept { return persistent_; }
  bool is_forward() const noexcept { return tangents_ != nullptr; }
  /// A thread's tapes are numbered from 1 as they are made.
  std::uint64_t serial() const noexcept { return serial_; }
  bool on_this_thread() const noexcept;
  int slot_count() const noexcept { return slot_count_; }
  TapeEntry* first() const noexcept { return first_; }
  TapeEntry* last() const noexcept { return last_; }
  /// Null while nothing is watched.
  Pool* pool() const noexcept { return arena_.pool(); }

  /// The innermost tape that is recording on this thread, or null.
  static Tape* innermost() noexcept;
  /// The next recording tape further out, or null.
  Tape* outer() const noexcept;

  /// What `record` would keep of this call.
  Saved needs(const Invocation& call) const;
  /// Appends the call if it depends on a watched value.
  void record(const Invocation& call);
  /// Notes that `value` is a read of the variable `id`.
  void read_variable(std::uint64_t id, bool trainable, const Tensor& value);

 private:
  struct Bucket {
    std::uint64_t id;
    int slot;
  };

  Bucket& bucket(std::uint64_t id) const noexcept;
  void bind(std::uint64_t id, int slot);
  void grow_index();
  void describe(TapeValue& value, const Tensor& tensor);
  void push_tangents(const Invocation& call);

  ThreadState* thread_;
  Tape* outer_;
  std::uint64_t serial_;
  bool watches_variables_;
  bool persistent_;
  bool recording_ = true;
  Tangents* tangents_ = nullptr;

  Arena arena_;
  TapeEntry* first_ = nullptr;
  TapeEntry* last_ = nullptr;
  std::span<Bucket> index_;  // Open addressing, at most half full; no id is zero.
  std::size_t index_used_ = 0;
  int slot_count_ = 0;
};

/// `record`, without telling the observers.
REEL_API void record_on_tapes(const Invocation& call);

}  // namespace reel::detail
