#include "dlpack.hpp"

#include <algorithm>
#include <concepts>
#include <memory>
#include <utility>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/ops/view.hpp>

#include "handles.hpp"

namespace reel::capi {
namespace {

using dlpack::Kind;

Kind kind_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
      return Kind::boolean;
    case DType::uint8:
      return Kind::unsigned_integer;
    case DType::int32:
    case DType::int64:
      return Kind::signed_integer;
    case DType::bfloat16:
      return Kind::bfloat;
    case DType::complex64:
    case DType::complex128:
      return Kind::complex;
    case DType::float16:
    case DType::float32:
    case DType::float64:
      break;
  }
  return Kind::real;
}

DType dtype_of_array(const Call& call, const dlpack::Array& array) {
  for (reel_dtype code = REEL_BOOL; code <= REEL_COMPLEX128; ++code) {
    const DType dtype = dtype_named(call, code);
    if (array.kind == kind_of(dtype) && array.bits == 8 * size_of(dtype) && array.lanes == 1) return dtype;
  }
  call.fail("Reel has no dtype for DLPack's type code ", static_cast<int>(array.kind), " with ", array.bits,
            " bits and ", array.lanes, " lanes; it has ", dtypes::wide_all);
}

/// The tensor is what keeps the elements, the shape and the strides.
template <class Managed>
struct Lent {
  Tensor tensor;
  Managed managed{};
};

template <class Managed>
reel_status lend(std::string_view name, const reel_tensor* tensor, Managed** result) {
  return guarded(name, [&](const Call& call) {
    Managed*& place = call.required(result, "managed");
    Tensor x = tensor_of(call, tensor);
    if (!storage::backend(x).info().host_memory) x = x.to(cpu());
    // PyTorch takes no negative strides.
    if (std::ranges::any_of(x.strides(), [](std::int64_t stride) { return stride < 0; })) x = contiguous(x);
    auto* lent = new Lent<Managed>{x};
    Managed& managed = lent->managed;
    managed.array = {.data = storage::address(x),
                     .device_type = dlpack::cpu_device,
                     .device_id = 0,
                     .rank = x.rank(),
                     .kind = kind_of(x.dtype()),
                     .bits = static_cast<std::uint8_t>(8 * size_of(x.dtype())),
                     .lanes = 1,
                     .shape = x.shape().begin(),
                     .strides = x.strides().begin(),
                     .byte_offset = 0};
    managed.context = lent;
    managed.deleter = [](Managed* self) { delete static_cast<Lent<Managed>*>(self->context); };
    if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
      managed.major = dlpack::major_version;
      managed.flags = dlpack::read_only;
    }
    place = &managed;
  });
}

/// Calls the deleter of what it has taken over.
template <class Managed>
struct Taken {
  Managed* managed = nullptr;

  ~Taken() {
    if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
  }
};

template <class Managed>
reel_status take(std::string_view name, const reel_device* where, Managed* given, reel_tensor** result) {
  return guarded(name, [&](const Call& call) {
    reel_tensor*& place = call.required(result, "tensor");
    const Managed& managed = call.required(given, "managed");
    if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
      if (managed.major != dlpack::major_version)
        call.fail("it is of DLPack ", managed.major, "; expected ", dlpack::major_version);
    }
    const dlpack::Array& array = managed.array;
    if (array.device_type != dlpack::cpu_device)
      call.fail("it is on DLPack's device type ", array.device_type, "; expected the CPU's, ",
                dlpack::cpu_device);
    const auto rank = static_cast<std::size_t>(array.rank);
    const TensorSpec spec{dims_of(call, array.shape, rank, "its shape"), dtype_of_array(call, array)};
    detail::check_size(name, spec.shape);
    const Strides strides = array.strides == nullptr ? dense_strides(spec.shape)
                                                     : dims_of(call, array.strides, rank, "its strides");
    const void* first =
        array.data == nullptr ? nullptr : static_cast<const std::byte*>(array.data) + array.byte_offset;
    check_aligned(call, first, spec.dtype);

    const Device device = device_of(where);
    const Device host = device.backend().info().host_memory ? device : cpu();
    const auto taken = std::make_shared<Taken<Managed>>();
    place = handle_of(storage::wrap(host.backend(), first, spec, strides, taken).to(device));
    taken->managed = given;  // Only now, since a failure leaves it the caller's.
  });
}

}  // namespace
}  // namespace reel::capi

reel_status reel_tensor_to_dlpack(const reel_tensor* tensor, DLManagedTensorVersioned** managed) {
  return reel::capi::lend(__func__, tensor, managed);
}

reel_status reel_tensor_from_dlpack(const reel_device* device, DLManagedTensorVersioned* managed,
                                    reel_tensor** tensor) {
  return reel::capi::take(__func__, device, managed, tensor);
}

reel_status reel_tensor_to_legacy_dlpack(const reel_tensor* tensor, DLManagedTensor** managed) {
  return reel::capi::lend(__func__, tensor, managed);
}

reel_status reel_tensor_from_legacy_dlpack(const reel_device* device, DLManagedTensor* managed,
                                           reel_tensor** tensor) {
  return reel::capi::take(__func__, device, managed, tensor);
}
