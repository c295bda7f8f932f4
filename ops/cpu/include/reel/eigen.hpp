#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <Eigen/Core>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

/// Passes matrices to and from Eigen. Only this header needs it. A type that Eigen knows to be a vector has
/// rank 1, and any other rank 2.
namespace reel {
namespace detail {

template <class T>
using StridedMap = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>, Eigen::Unaligned,
                              Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

}  // namespace detail

/// What `to_eigen` gives: a read-only `Eigen::Map` that keeps its elements alive.
template <Element T>
class EigenView : public detail::StridedMap<T> {
 public:
  /// For `to_eigen`.
  explicit EigenView(Tensor matrix)
      : detail::StridedMap<T>(
            matrix.data<T>(), matrix.shape(0), matrix.shape(1),
            Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>(matrix.strides()[1], matrix.strides()[0])),
        held_(std::move(matrix)) {}

 private:
  Tensor held_;
};

/// A matrix, or a vector as one column. `T` must match the dtype. A tensor in host memory is not copied,
/// unless it runs backward or is broadcast.
template <Element T>
EigenView<T> to_eigen(const Tensor& x) {
  if (x.rank() != 1 && x.rank() != 2)
    detail::fail("to_eigen", "x has shape ", x.shape(), "; expected rank 1 or 2");
  Tensor matrix = x.rank() == 1 ? expand_dims(stop_gradient(x), 1) : stop_gradient(x);
  if (!storage::backend(x).info().host_memory) matrix = matrix.to(cpu());
  return EigenView<T>(matrix.strides()[0] > 0 && matrix.strides()[1] > 0 ? matrix : contiguous(matrix));
}

/// An Eigen matrix, array, map or block as a tensor, without a copy, on the terms of `borrow`.
template <class E>
  requires((E::Flags & Eigen::DirectAccessBit) != 0)
Tensor borrow_eigen(const Eigen::DenseBase<E>& matrix, BorrowOptions options = {}) {
  const E& m = matrix.derived();
  constexpr bool is_vector = E::IsVectorAtCompileTime;
  return storage::wrap(
      detail::host_device(options.device).backend(), m.data(),
      {is_vector ? Shape{m.size()} : Shape{m.rows(), m.cols()}, dtype_of<typename E::Scalar>},
      is_vector ? Strides{m.innerStride()} : Strides{m.rowStride(), m.colStride()},
      std::move(options.keep_alive));
}

/// The values of any Eigen expression, as a tensor. A matrix that is moved in gives up its memory, and is not
/// copied unless `options` asks for another dtype or for a device without host memory.
template <class E>
  requires requires { typename std::remove_cvref_t<E>::PlainObject; }
Tensor from_eigen(E&& expression, const TensorOptions& options = {}) {
  const auto matrix =
      std::make_shared<const typename std::remove_cvref_t<E>::PlainObject>(std::forward<E>(expression));
  const Device device = detail::device_or_default(options.device);
  const Tensor x = borrow_eigen(*matrix, {device.backend().info().host_memory ? device : cpu(), matrix});
  return cast(x, options.dtype.value_or(x.dtype())).to(device);
}

}  // namespace reel
