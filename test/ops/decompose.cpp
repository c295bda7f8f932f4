#include <reel/ops.hpp>

#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Linear algebra");

REEL_RECORD(eigh, .torch = "linalg.eigh") {
  check_all_stored(record,
                   [](Tensors x) {
                     const auto [values, vectors] = eigh(x[0]);
                     return packed({values, vectors});
                   },
                   {.may_fall_back = true});
  record.refuses("expected [..., n, n]", [] { return eigh(ones({2, 3})).values; });
}

REEL_RECORD(eigvalsh, .torch = "linalg.eigvalsh") {
  check_all_stored(record, [](Tensors x) { return eigvalsh(x[0]); }, {.may_fall_back = true});
}

REEL_RECORD(svd, .torch = "linalg.svd") {
  check_all_stored(record,
                   [](Tensors x) {
                     const auto [u, s, vh] = svd(x[0]);
                     return packed({u, s, vh});
                   },
                   {.may_fall_back = true});
  record.refuses("expected rank 2", [] { return svd(ones({3})).s; });
}

REEL_RECORD(svdvals, .torch = "linalg.svdvals") {
  check_all_stored(record, [](Tensors x) { return svdvals(x[0]); }, {.may_fall_back = true});
}

}  // namespace
}  // namespace reel::test
