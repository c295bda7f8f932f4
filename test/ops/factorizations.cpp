// Linear algebra beyond the sizes of the records, and at the edges.

#include <cmath>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace reel::test {
namespace {

Tensor gram(const Tensor& x) { return matmul(x, x, {.transpose_a = true}); }

Tensor unit_for(const Tensor& x) { return eye(x.shape(), {x.dtype(), x.device()}); }

TEST_CASE("blocked factorizations give their matrices back, with the same bits on any number of threads",
          "[linalg]") {
  const Device one = make_cpu_device({.threads = 1});
  const Device several = fine_grained_cpu(5);
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tolerance tolerance = dtype == DType::float32 ? Tolerance{0, 3e-4} : Tolerance{0, 1e-12};
    for (const std::int64_t n : {16, 17, 50, 131}) {
      INFO(dtype << " " << n);
      const Tensor noise = random_normal({2, n, n}, 0, 1 / std::sqrt(n), {dtype});
      const auto factor = [&](const Device& device) {
        const Tensor x = noise.to(device);
        const Tensor a = roll(x + 3 * unit_for(x), 5, 1);
        const Tensor b = index(x, {ellipsis, Range{.stop = 7}});
        const auto near = [&](const Tensor& got, const Tensor& expected) {
          CHECK_FINE(difference(got, expected, tolerance));
        };
        near(matmul(a, solve(a, b)), b);
        near(matmul(a, inv(a)), unit_for(a));
        const Tensor l = cholesky(gram(a));
        near(gram(matrix_transpose(l)), gram(a));
        near(matmul(l, solve_triangular(l, b)), b);
        near(matmul(matrix_transpose(l), solve_triangular(matrix_transpose(l), b, {.upper = true})), b);
        near(slogdet(a).log_abs_det / n, mean(log(diagonal(l)), -1));
        const Tensor tall = concat({a, x}, 1);
        const auto [q, r] = qr(tall, {.full_matrices = true});
        near(matmul(q, r), tall);
        near(gram(q), unit_for(q));
        const auto [u, s, vh] = svd(tall, {.full_matrices = true});
        near(matmul(index(u, {ellipsis, Range{.stop = n}}) * expand_dims(s, 1), vh), tall);
        near(gram(u), unit_for(u));
        near(matmul(pinv(tall), tall), unit_for(a));
        const auto [values, vectors] = eigh(x + matrix_transpose(x));
        const Tensor power = matrix_exp(x + matrix_transpose(x));
        near(matmul(vectors * expand_dims(exp(values), 1), vectors, {.transpose_b = true}), power);
        return concat({solve(a, b), l, power, vh, vectors, index(q, {Range{}, Range{.stop = n}})}, -1);
      };
      CHECK_FINE(difference(factor(one), factor(several), exact));
    }
  }
}

/// Matrices with zeros on their reduced diagonals, repeated values, and values of all sizes.
std::vector<Tensor> awkward_matrices(std::int64_t n) {
  const Tensor q = qr(random_normal({n, n})).q;
  const Tensor i = cast(arange(n), DType::float64);
  const auto with_values = [&](const Tensor& values) { return matmul(q * values, transpose(q)); };
  const Tensor sparse = cast(random_uniform({n, n}, 0, 1) < 0.04, DType::float64);
  return {zeros({n, n}),
          ones({n, n}),
          eye(n),
          eye(n) + 1e-15 * q,
          q,
          roll(eye(n), 1, 0) - eye(n),
          1 / (expand_dims(i, 1) + i + 1),
          with_values(floor(i / 5)),
          with_values(exp(-i)),
          q * exp(-10 * i),
          q * exp(10 * (i - n)),
          sparse,
          sparse * 1e-300,
          sparse * 1e300,
          band_part(round(random_uniform({n, n}, -1.5, 1.5)), 0, 1)};
}

TEST_CASE("awkward matrices are given back by their spectral decompositions", "[linalg]") {
  const FloatScope scope(DType::float64);
  for (const std::int64_t n : {1, 2, 3, 7, 20, 23, 38}) {
    for (int number = 0; const Tensor& a : awkward_matrices(n)) {
      INFO(n << " rows, matrix " << number++);
      const Tensor size = maximum(max(abs(a)), 1e-300);
      const auto check = [&](const Tensor& left, const Tensor& values, const Tensor& right, const Tensor& x) {
        constexpr Tolerance tolerance{1e-13, 0};
        CHECK_FINE(difference(matmul(left * (values / size), right), x / size, tolerance));
        CHECK_FINE(difference(gram(left), eye(n), tolerance));
        CHECK_FINE(difference(gram(transpose(right)), eye(n), tolerance));
      };
      for (const Tensor& x : {a, concat({a, a}, 0), concat({a, transpose(a)}, 1)}) {
        const auto [u, s, vh] = svd(x);
        check(u, s, vh, x);
        CHECK((all(diff(s) <= 0) & all(s >= 0)).item<bool>());
      }
      const auto [values, vectors] = eigh(a);
      check(vectors, values, transpose(vectors), (a + transpose(a)) / 2);
      CHECK(all(diff(values) >= 0).item<bool>());
    }
  }
}

TEST_CASE("many small systems are solved as each is alone", "[linalg]") {
  for (const Device& device : cpu_devices()) {
    const DeviceScope scope(device);
    for (const std::int64_t n : {1, 5, 12, 13}) {
      const Tensor a = random_normal({37, n, n}, 0, 1, {DType::float64});
      const Tensor b = random_normal({37, n, n});
      CHECK_FINE(difference(index(solve(a, b), {36}), solve(index(a, {36}), index(b, {36})), {1e-9, 0}));
      CHECK_FINE(difference(matmul(a, solve(a, b)), b, {1e-8, 0}));
      CHECK_REFUSED(InvalidArgument, "matrix 19 ", solve(slice_update(a, {Range{19, 30}, -1}, 0), b));
    }
  }
}

void check_attempts(const Device& device) {
  const DeviceScope scope(device);
  const Tensor a = stack({eye(3) * 4, ones({3, 3}), full({3, 3}, NAN)});
  for (const SolverResult& attempt : {try_solve(a, ones({3})), try_inv(a), try_cholesky(a),
                                      try_solve_triangular(a * (a - 1), ones({3, 2}))}) {
    CHECK(attempt.ok.to_vector<bool>() == std::vector{true, false, false});
    CHECK(all(isnan(index(attempt.value, {Range{1}}))).item<bool>());
  }
  // A failure spoils only its own gradient.
  CHECK_FINE(difference(index(grad([](const Tensor& m) { return try_inv(m).value; })(a), {0}),
                        full({3, 3}, -1.0 / 16)));
  CHECK_REFUSED(InvalidArgument, "matrix 0",
                values_of(compile([](const Tensor& m) { return inv(m); })(ones({2, 2}))));
}

TEST_CASE("the try_ forms report each matrix that fails", "[linalg]") { check_attempts(cpu()); }

TEST_CASE("Vulkan solves small systems itself, and counts the others", "[linalg][vulkan]") {
  const Device device = vulkan_test_devices().front();
  device.set_strict(true);
  check_attempts(device);
  const auto solutions = [](const Tensor& a, const Tensor& b) {
    return solve(a, b) + solve_triangular(cholesky(gram(a)), b);
  };
  for (const std::int64_t n : {6, 32, 33}) {
    const Tensor a = roll(random_normal({150, n, n}, 0, 0.1) + 2 * eye(n), 2, 1);
    const Tensor b = random_normal({150, n, 3});
    if (n > 32) CHECK_REFUSED(DeviceError, "for these shapes", solutions(a.to(device), b.to(device)));
    device.set_strict(n <= 32);
    CHECK_FINE(difference(solutions(a.to(device), b.to(device)), solutions(a, b), {1e-4, 1e-5}));
  }
  CHECK(device.stats().fallbacks >= 3);
}

TEST_CASE("degenerate matrices have the gradients that exist", "[linalg]") {
  const FloatScope scope(DType::float64);
  const Tensor dy = random_normal({3, 3});
  const auto slope = [&](const auto& f, const Tensor& x) {
    return grad([&](const Tensor& a) { return f(a) * dy; })(x);
  };
  const Tensor singular = tensor({{1., 2.}, {2., 4.}});
  CHECK_FINE(difference(grad(det)(singular), tensor({{4., -2.}, {-2., 1.}}), {1e-13, 0}));
  CHECK_FINE(difference(grad(det)(zeros({2, 2})), zeros({2, 2}), exact));
  CHECK(slogdet(singular).sign.item<double>() == 0);
  CHECK_FINE(difference(slogdet(eye(400) * 1e10).log_abs_det, tensor(4000 * std::log(10.0)), {1e-13, 0}));

  CHECK_FINE(difference(grad([](const Tensor& a) { return square(eigvalsh(a)); })(eye(3)), 2 * eye(3)));
  CHECK(all(isfinite(slope([](const Tensor& a) { return eigh(a).vectors; }, eye(3)))).item<bool>());
  CHECK_FINE(difference(slope([](const Tensor& a) { return pinv(a); }, eye(3)), -dy));
  const auto nearest_rotation = [](const Tensor& a) {
    const Svd parts = svd(a);
    return matmul(parts.u, parts.vh);
  };
  CHECK_FINE(difference(slope(nearest_rotation, eye(3)), (dy - transpose(dy)) / 2));
  // Along matrices of rank 1, that rank is constant.
  CHECK_NOTHROW(check_gradients([](const Tensor& u, const Tensor& v) { return pinv(outer(u, v)); },
                                std::array{tensor({1., 2., -1.}), tensor({0.5, 3.})}));
  CHECK_FINE(difference(lstsq(singular, tensor({1., 2.})), tensor({0.2, 0.4})));
}

TEST_CASE("empty and non-finite matrices pass through", "[linalg]") {
  for (const Tensor& a : {zeros({0, 3, 3}), zeros({2, 0, 0})}) {
    for (const Tensor& y : {inv(a), cholesky(a), matrix_exp(a), pinv(a), eigh(a).vectors, svd(a).u, qr(a).q})
      CHECK(y.shape() == a.shape());
    CHECK_FINE(difference(det(a), ones({a.shape(0)})));
    CHECK(grad([](const Tensor& m) {
            return sum(svd(m).u) + sum(eigh(m).vectors) + sum(matrix_exp(m)) + sum(det(m));
          })(a)
              .shape() == a.shape());
  }
  const Tensor bad = tensor({{1.F, NAN}, {2.F, 3.F}});
  for (const Tensor& y : {det(bad), matrix_exp(bad), pinv(bad), eigvalsh(bad), svdvals(bad)})
    CHECK(all(isnan(y)).item<bool>());
}

}  // namespace
}  // namespace reel::test
