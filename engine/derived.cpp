#include <reel/detail/derived.hpp>

#include <memory>
#include <new>

#include <reel/backend.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/sizes.hpp>

namespace reel::detail {

/// The head of a block of the pool; the elements follow. A buffer's forms are a list that only grows.
struct alignas(platform::alignment) DerivedForm {
  DerivedForm* next = nullptr;
  std::size_t block_bytes = 0;
  FormKey key;
  /// A form that is a tensor has no elements here.
  Tensor tensor{};

  std::size_t bytes() const {
    return block_bytes + (tensor.defined() ? static_cast<std::size_t>(byte_size(tensor)) : 0);
  }
};

namespace {

/// Whether a form of `bytes` would leave all those of `owner` within their limit. Winograd's transform is
/// four times as large as its filter, and a narrow matrix is padded to whole registers.
bool buffer_has_room(const Node& owner, const DerivedForm* forms, std::size_t bytes) {
  constexpr std::size_t most_copies = 8;
  constexpr std::size_t allowance = 16 << 10;
  for (; forms != nullptr; forms = forms->next) bytes += forms->bytes();
  return bytes <= most_copies * owner.buffer_bytes + allowance;
}

/// A Bloom filter of one word. A false hit only keeps a form a little early.
bool was_asked_before(Node& owner, const FormKey& key) {
  const std::uint64_t bit = std::uint64_t{1} << (key.hash() >> 58U);
  return (owner.asked_forms.fetch_or(bit, std::memory_order_relaxed) & bit) != 0;
}

void release(Pool& pool, DerivedForm* form) noexcept {
  const std::size_t bytes = form->block_bytes;
  std::destroy_at(form);
  pool.release_form(form, bytes);
}

/// A form of `bytes`, of which `inline_bytes` follow its head. Null if it is not worth keeping.
template <class Fill>
const DerivedForm* find_or_add(const Tensor& source, const FormKey& key, std::size_t inline_bytes,
                               std::size_t bytes, const Fill& fill) {
  if (is_borrowed(source)) return nullptr;
  Node& owner = *TensorAccess::node(source).owner;
  DerivedForm* const known = owner.forms.load(std::memory_order_acquire);
  for (const DerivedForm* form = known; form != nullptr; form = form->next) {
    if (form->key == key) return form;
  }
  if (!was_asked_before(owner, key) || !buffer_has_room(owner, known, sizeof(DerivedForm) + bytes))
    return nullptr;

  Pool& pool = owner.backend->pool();
  const std::size_t block_bytes = sizeof(DerivedForm) + inline_bytes;
  void* block = pool.allocate_form(block_bytes);
  if (block == nullptr) return nullptr;
  const auto drop = [&](DerivedForm* unused) { release(pool, unused); };
  std::unique_ptr<DerivedForm, decltype(drop)> form(new (block) DerivedForm{nullptr, block_bytes, key}, drop);
  fill(*form);
  // Threads that derive the same form at once must not each add it.
  for (form->next = known;
       !owner.forms.compare_exchange_weak(form->next, form.get(), std::memory_order_acq_rel);) {
    for (const DerivedForm* other = form->next; other != known; other = other->next) {
      if (other->key == key) return other;
    }
  }
  return form.release();
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
FormKey::FormKey(const Tensor& source, std::int64_t kind) {
  add(kind).add(static_cast<std::int64_t>(source.dtype())).add(source.layout().offset);
  for (int axis = 0; axis < source.rank(); ++axis) add(source.shape()[axis]).add(source.strides()[axis]);
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
FormKey::FormKey(const Tensor& source, std::int64_t kind, const void* first) {
  add(kind).add(static_cast<std::int64_t>(source.dtype()));
  add(static_cast<const std::byte*>(first) - static_cast<const std::byte*>(storage::buffer(source)));
}

std::uint64_t FormKey::hash() const noexcept {
  std::uint64_t mixed = 0;
  for (std::size_t i = 0; i < size_; ++i)
    mixed = (mixed + static_cast<std::uint64_t>(numbers_[i]) + 1) * 0x9e3779b97f4a7c15U;
  return mixed;
}

const void* derived_form(const Tensor& source, const FormKey& key, std::size_t bytes, const void* context,
                         void (*fill)(const void*, void*)) {
  const DerivedForm* form =
      find_or_add(source, key, bytes, bytes, [&](DerivedForm& fresh) { fill(context, &fresh + 1); });
  return form != nullptr ? form + 1 : nullptr;
}

Tensor cached_dense(const Tensor& source) {
  constexpr std::int64_t dense_kind = -1;
  if (source.is_dense()) return source;
  const DerivedForm* form =
      find_or_add(source, {source, dense_kind}, 0, static_cast<std::size_t>(byte_size(source)),
                  [&](DerivedForm& fresh) { fresh.tensor = storage::dense(source); });
  return form != nullptr ? form->tensor : storage::dense(source);
}

void drop_derived_forms(Node& owner) noexcept {
  owner.asked_forms.store(0, std::memory_order_relaxed);
  for (DerivedForm* form = owner.forms.exchange(nullptr, std::memory_order_acquire); form != nullptr;) {
    DerivedForm* next = form->next;
    release(owner.backend->pool(), form);
    form = next;
  }
}

}  // namespace reel::detail
