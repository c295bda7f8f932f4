// The rows that kernels get by name, and the two registries that are indexed by them. Everything here is
// constant-initialized and owns no memory, so neither start-up order nor unloading can go wrong.

#include "registry.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/spin_lock.hpp>
#include <reel/grad_config.hpp>

namespace reel {
namespace detail {
namespace {

struct KernelRow {
  std::array<char, 64> characters{};  // A copy: the library that named the kernel may be unloaded.
  std::size_t length = 0;
  std::size_t descriptor_size = 0;  // Zero while no type has the name.
  std::atomic<bool> has_config{false};
  GradConfig config;

  std::string_view name() const { return {characters.data(), length}; }
};

constinit SpinLock mutex;
constinit std::array<KernelRow, max_kernels> rows{};
constinit std::size_t last_row = 0;
constinit KernelTable* first_table = nullptr;

/// Zero if the name is unknown. The mutex must be held.
std::size_t row_of(std::string_view name) {
  for (std::size_t row = 1; row <= last_row; ++row) {
    if (rows[row].name() == name) return row;
  }
  return 0;
}

}  // namespace

SpinLock& registry_mutex() noexcept { return mutex; }

int KernelType::assign_index() const {
  const std::scoped_lock lock(mutex);
  std::size_t row = row_of(name);
  if (row == 0) {
    if (name.size() > rows[0].characters.size()) fail(name, "a kernel's name can have at most 64 characters");
    if (last_row + 1 == rows.size()) fail<Error>(name, "a process can have at most ", last_row, " kernels");
    row = ++last_row;
    std::ranges::copy(name, rows[row].characters.begin());
    rows[row].length = name.size();
  } else if (rows[row].descriptor_size != 0 && rows[row].descriptor_size != size) {
    fail(name, "another kernel has this name already");
  }
  rows[row].descriptor_size = size;
  cached_index.store(static_cast<int>(row), std::memory_order_relaxed);
  return static_cast<int>(row);
}

std::vector<std::string_view> kernel_names() {
  const std::scoped_lock lock(mutex);
  std::vector<std::string_view> names;
  for (std::size_t row = 1; row <= last_row; ++row) names.push_back(rows[row].name());
  return names;
}

void add_grad_config(const KernelType& type, const GradConfig& config) {
  KernelRow& row = rows[static_cast<std::size_t>(type.index())];
  const std::scoped_lock lock(mutex);
  if (row.has_config.load(std::memory_order_relaxed))
    fail(type.name, "a kernel of this name has a grad config already");
  row.config = config;
  row.has_config.store(true, std::memory_order_release);
}

const GradConfig* find_grad_config(int index) noexcept {
  const KernelRow& row = rows[static_cast<std::size_t>(index)];
  return row.has_config.load(std::memory_order_acquire) ? &row.config : nullptr;
}

void unregister_kernel(const KernelType& type) noexcept {
  const std::scoped_lock lock(mutex);
  const std::size_t row = row_of(type.name);
  if (row == 0) return;
  for (KernelTable* table = first_table; table != nullptr; table = table->next_) {
    table->rows_[row].ready = false;
    table->rows_[row].claimed = false;
  }
  rows[row].has_config = false;
  rows[row].descriptor_size = 0;
  type.cached_index = 0;
}

}  // namespace detail

KernelTable::KernelTable() noexcept {
  const std::scoped_lock lock(detail::mutex);
  next_ = std::exchange(detail::first_table, this);  // NOLINT(*-prefer-member-initializer)
}

KernelTable::~KernelTable() {
  const std::scoped_lock lock(detail::mutex);
  KernelTable** link = &detail::first_table;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void KernelTable::add(const detail::KernelType& type, const detail::KernelEntry& entry) {
  Row& row = rows_[static_cast<std::size_t>(type.index())];
  if (row.claimed.exchange(true)) detail::fail(type.name, "the device has a kernel of this name already");
  row.entry = entry;
  row.ready.store(true, std::memory_order_release);
}

bool KernelTable::contains(std::string_view name) const {
  const std::scoped_lock lock(detail::mutex);
  return detail::find_kernel(*this, static_cast<int>(detail::row_of(name))) != nullptr;
}

}  // namespace reel
