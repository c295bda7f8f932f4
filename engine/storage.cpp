#include <reel/storage.hpp>

#include <algorithm>
#include <new>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/derived.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/sizes.hpp>

#include "thread_state.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::Node;
using detail::TensorAccess;
using KeepAlive = std::shared_ptr<const void>;

constexpr std::size_t header_bytes = detail::round_up(sizeof(Node), detail::platform::alignment);
constexpr std::size_t most_embedded_bytes = 4096 - header_bytes;

void* after_header(Node* node) { return reinterpret_cast<std::byte*>(node) + header_bytes; }

std::size_t block_bytes(Node::Storage storage, std::size_t buffer_bytes) {
  if (storage == Node::Storage::embedded) return header_bytes + buffer_bytes;
  return header_bytes + (storage == Node::Storage::borrowed ? sizeof(KeepAlive) : 0);
}

bool is_dense(const Layout& layout, std::int64_t size) {
  return size == 0 || detail::is_row_major(layout.shape, layout.strides);
}

/// The lowest and highest element that a non-empty layout reaches.
std::pair<std::int64_t, std::int64_t> extent(const Layout& layout, std::string_view op) {
  if (layout.strides.size() != layout.shape.size()) {
    fail(op, "strides ", layout.strides, " do not match shape ", layout.shape);
  }
  std::int64_t low = layout.offset;
  std::int64_t high = layout.offset;
  for (int axis = 0; axis < layout.shape.size(); ++axis) {
    std::int64_t& end = layout.strides[axis] < 0 ? low : high;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach) ||
        __builtin_add_overflow(end, reach, &end)) {
      fail(op, "strides ", layout.strides, " are too large for shape ", layout.shape);
    }
  }
  return {low, high};
}

Node* new_node(Backend& backend, Node::Storage storage, DType dtype, std::int64_t size, const Layout& layout,
               std::size_t buffer_bytes) {
  void* block = backend.pool().allocate(block_bytes(storage, buffer_bytes));
  return new (block) Node{{1},     dtype,   storage,      true,  detail::fresh_id(), size, &backend,
                          nullptr, nullptr, buffer_bytes, layout};
}

Tensor new_view(const Node& base, const Layout& layout, DType dtype, std::int64_t size, bool dense) {
  Node* node = new_node(*base.backend, Node::Storage::view, dtype, size, layout, base.buffer_bytes);
  node->dense = dense;
  node->buffer = base.buffer;
  node->owner = base.owner;
  node->owner->references.fetch_add(1, std::memory_order_relaxed);
  return TensorAccess::adopt(node);
}

/// Its buffer has `room` more bytes than its elements need.
Tensor allocate_with_room(Backend& backend, const TensorSpec& spec, std::size_t room, std::string_view op) {
  const std::int64_t size = detail::check_size(op, spec.shape);
  const std::uint64_t wanted = static_cast<std::uint64_t>(size) * size_of(spec.dtype) + room;
  if (wanted > PTRDIFF_MAX)
    fail<OutOfMemory>(op, "no memory for a ", spec.dtype, " tensor of shape ", spec.shape,
                      " in a 32-bit process");
  const auto bytes = static_cast<std::size_t>(wanted);
  const bool embedded = bytes <= most_embedded_bytes && backend.info().host_memory;
  Node* node = new_node(backend, embedded ? Node::Storage::embedded : Node::Storage::backend, spec.dtype,
                        size, {spec.shape, dense_strides(spec.shape), 0}, bytes);
  node->owner = node;
  Tensor tensor = TensorAccess::adopt(node);
  if (embedded) {
    node->buffer = after_header(node);
  } else if (bytes > 0) {
    try {
      node->buffer = backend.allocate(bytes);
    } catch (const OutOfMemory& error) {
      fail<OutOfMemory>(op, "no memory for a ", spec.dtype, " tensor of shape ", spec.shape, " (",
                        error.what(), ")");
    }
  }
  return tensor;
}

}  // namespace

void detail::check_room(std::string_view op, const Shape& shape) {
  // A GPU may have more memory than its host, but not a terabyte.
  constexpr std::uint64_t terabyte = std::uint64_t{1} << 40U;
  const std::uint64_t bytes = static_cast<std::uint64_t>(check_size(op, shape)) * sizeof(float);
  if (bytes > PTRDIFF_MAX || (bytes > terabyte && bytes > platform::memory_bytes()))
    fail<OutOfMemory>(op, "no device has the memory for shape ", shape);
}

Tensor detail::unchecked_view(const Tensor& base, const Layout& layout, DType dtype) {
  const std::int64_t size = layout.shape.product();
  return new_view(TensorAccess::node(base), layout, dtype, size, is_dense(layout, size));
}

Tensor detail::allocate_after(const Tensor& head, const TensorSpec& spec, std::string_view op) {
  // The spare room is at most the size of the head, and at most enough for this many more such steps.
  constexpr std::size_t steps_of_room = 64;
  const Node& node = TensorAccess::node(head);
  const std::size_t element = size_of(spec.dtype);
  const std::int64_t size = check_size(op, spec.shape);
  const std::size_t kept = static_cast<std::size_t>(node.size) * element;
  if (static_cast<std::uint64_t>(size) * element > PTRDIFF_MAX)
    return allocate_with_room(*node.backend, spec, 0, op);
  const std::size_t added = static_cast<std::size_t>(size) * element - kept;
  std::size_t end = static_cast<std::size_t>(node.layout.offset) * element + kept;
  const bool grows = node.owner->claimed_bytes.load(std::memory_order_relaxed) == end;
  if (grows && added <= node.buffer_bytes - end &&
      node.owner->claimed_bytes.compare_exchange_strong(end, end + added, std::memory_order_relaxed))
    return new_view(node, {spec.shape, dense_strides(spec.shape), node.layout.offset}, spec.dtype, size,
                    true);

  const std::size_t room = grows ? std::min(kept / added, steps_of_room) * added : 0;
  Tensor y = allocate_with_room(*node.backend, spec, room, op);
  TensorAccess::node(y).owner->claimed_bytes.store(kept + added, std::memory_order_relaxed);
  return y;
}

void detail::destroy(Node* node) noexcept {
  Tensor owner;  // Dropped last.
  if (node->forms.load(std::memory_order_relaxed) != nullptr) drop_derived_forms(*node);
  if (node->storage == Node::Storage::view) {
    owner = TensorAccess::adopt(node->owner);
  } else if (node->storage == Node::Storage::borrowed) {
    static_cast<KeepAlive*>(after_header(node))->~KeepAlive();
  } else if (node->storage == Node::Storage::backend && node->buffer != nullptr) {
    node->backend->release(node->buffer, node->buffer_bytes);
  }
  node->backend->pool().release(node, block_bytes(node->storage, node->buffer_bytes));
}

namespace storage {

Tensor allocate(Backend& backend, const TensorSpec& spec, std::string_view op) {
  return allocate_with_room(backend, spec, 0, op);
}

Tensor wrap(Backend& backend, const void* first, const TensorSpec& spec, const Strides& strides,
            KeepAlive keep_alive) {
  constexpr std::string_view op = "borrow";
  if (!backend.info().host_memory) fail(op, backend.info().name, " cannot use host memory in place");
  const std::int64_t size = detail::check_size(op, spec.shape);
  if (size == 0) return allocate(backend, spec, op);
  if (first == nullptr) fail(op, "the data of a tensor of shape ", spec.shape, " is a null pointer");

  const auto [low, high] = extent({spec.shape, strides, 0}, op);
  const auto element = static_cast<std::int64_t>(size_of(spec.dtype));
  Node* node = new_node(backend, Node::Storage::borrowed, spec.dtype, size, {spec.shape, strides, -low},
                        static_cast<std::size_t>((high - low + 1) * element));
  node->owner = node;
  node->dense = is_dense(node->layout, size);
  node->buffer = const_cast<std::byte*>(static_cast<const std::byte*>(first)) + low * element;
  new (after_header(node)) KeepAlive(std::move(keep_alive));
  return TensorAccess::adopt(node);
}

Tensor wrap_buffer(Backend& backend, std::shared_ptr<void> buffer, std::size_t bytes, const TensorSpec& spec,
                   std::int64_t offset, std::string_view op) {
  const std::int64_t size = detail::check_size(op, spec.shape);
  if (size == 0) return allocate(backend, spec, op);
  if (buffer == nullptr) fail(op, "the buffer of a tensor of shape ", spec.shape, " is null");
  if (offset < 0 ||
      static_cast<std::uint64_t>(offset) + static_cast<std::uint64_t>(size) > bytes / size_of(spec.dtype)) {
    fail(op, "a ", spec.dtype, " tensor of shape ", spec.shape, " at offset ", offset, " leaves a buffer of ",
         bytes, " bytes");
  }
  Node* node = new_node(backend, Node::Storage::borrowed, spec.dtype, size,
                        {spec.shape, dense_strides(spec.shape), offset}, bytes);
  node->owner = node;
  node->buffer = buffer.get();
  new (after_header(node)) KeepAlive(std::move(buffer));
  return TensorAccess::adopt(node);
}

Tensor view(const Tensor& base, const Layout& layout, DType dtype, std::string_view op) {
  const Node& node = TensorAccess::node(base);
  const std::int64_t size = detail::check_size(op, layout.shape);
  if (size == 0) return new_view(node, {layout.shape, dense_strides(layout.shape), 0}, dtype, 0, true);
  if (const auto [low, high] = extent(layout, op);
      low < 0 || static_cast<std::uint64_t>(high) >= node.buffer_bytes / size_of(dtype)) {
    fail(op, "shape ", layout.shape, " with strides ", layout.strides, " at offset ", layout.offset,
         " leaves a buffer of ", node.buffer_bytes, " bytes");
  }
  return detail::unchecked_view(base, layout, dtype);
}

Tensor alias(const Tensor& tensor) {
  const Node& node = TensorAccess::node(tensor);
  return new_view(node, node.layout, node.dtype, node.size, node.dense);
}

Tensor dense(const Tensor& tensor) { return tensor.is_dense() ? tensor : transfer(tensor, backend(tensor)); }

Tensor transfer(const Tensor& tensor, Backend& backend) {
  Backend& source = storage::backend(tensor);
  Tensor copy = allocate(backend, {tensor.shape(), tensor.dtype()}, "copy");
  if (copy.size() == 0) return copy;
  if (&source == &backend) {
    backend.copy(tensor, copy);
  } else if (backend.info().host_memory) {
    source.download(dense(tensor), address(copy));
  } else if (source.info().host_memory) {
    backend.upload(address(dense(tensor)), copy);
  } else {
    const detail::Scratch<std::byte> host(source.pool(), detail::byte_size(copy));
    source.download(dense(tensor), host.data());
    backend.upload(host.data(), copy);
  }
  return copy;
}

}  // namespace storage
}  // namespace reel
