#include <reel/kernels/suppression.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "backend.hpp"

namespace reel::cpu_backend {
namespace {

using std::int32_t;
using std::int64_t;

/// The intersection over union of two boxes; 0 if either is empty.
template <class T>
T overlap(const T* a, const T* b) {
  const auto shared = [&](int axis) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    return std::max(std::min(a_high, b_high) - std::max(a_low, b_low), T{0});
  };
  const auto area = [](const T* box) { return std::abs((box[2] - box[0]) * (box[3] - box[1])); };
  const T intersection = shared(0) * shared(1);
  return intersection > 0 ? intersection / (area(a) + area(b) - intersection) : T{0};
}

template <class T>
struct Candidate {
  T score;
  T decay;
  int32_t index;
  /// How many of the picked boxes it has been compared with.
  int32_t compared;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

/// Only the best candidate is ever compared with the picked boxes. If that lowers its score, it queues again.
template <class T>
void pick_boxes(const SuppressionOptions& options, const KernelCall& call) {
  const T* boxes = call.input<T>(0);
  const T* scores = call.input<T>(1);
  const auto least = static_cast<T>(options.score_threshold);
  const auto most_overlap = static_cast<T>(options.iou_threshold);
  const detail::Scratch<Candidate<T>> storage(call.backend.pool(), call.inputs[1].size());
  Candidate<T>* const heap = storage.data();
  Candidate<T>* end = heap;
  for (int32_t i = 0; i < call.inputs[1].size(); ++i) {
    if (scores[i] > least) *end++ = {scores[i], 1, i, 0};
  }
  std::make_heap(heap, end);

  auto* indices = call.output<int32_t>(0);
  T* decays = call.output<T>(1);
  const int64_t limit = call.outputs[0].size();
  int32_t count = 0;
  while (count < limit && end != heap) {
    std::pop_heap(heap, end);
    Candidate<T>& best = *--end;
    bool suppressed = false;
    for (; best.compared < count && !suppressed; ++best.compared) {
      const T iou = overlap(boxes + int64_t{4} * best.index, boxes + int64_t{4} * indices[best.compared]);
      suppressed = iou > most_overlap;
      if (options.soft_sigma > 0 && iou > 0)
        best.decay *= static_cast<T>(std::exp(-0.5 * iou * iou / options.soft_sigma));
    }
    const T score = scores[best.index] * best.decay;
    if (suppressed || !(score > least)) continue;
    if (score == best.score) {
      indices[count] = best.index;
      decays[count++] = best.decay;
    } else {
      best.score = score;
      std::push_heap(heap, ++end);
    }
  }
  std::fill(indices + count, indices + limit, 0);
  std::fill(decays + count, decays + limit, T{0});
  *call.output<int32_t>(2) = count;
}

void suppress(const kernels::NonMaxSuppression& kernel, const KernelCall& call) {
  visit_float(call.inputs[0].dtype(), [&]<class T>(T) { pick_boxes<T>(kernel.options, call); });
}

}  // namespace

void add_suppression_kernels(KernelTable& table) {
  table.add<kernels::NonMaxSuppression>(suppress, {.dtypes = dtypes::floats | DTypeSet{DType::int32}});
}

}  // namespace reel::cpu_backend
