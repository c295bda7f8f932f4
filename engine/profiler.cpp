#include <reel/profiler.hpp>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <map>
#include <ostream>
#include <sstream>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/observer.hpp>

namespace reel {
namespace {

using Clock = std::chrono::steady_clock;

/// A stream whose numbers do not depend on the host's locale.
std::ostringstream plain_stream() {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream << std::fixed;
  return stream;
}

}  // namespace

class Profiler::Recorder final : public detail::Observer {
 public:
  bool only_measures() const noexcept override { return true; }

  struct Event {
    std::string_view kernel;
    std::string_view gradient_of;
    std::string device;
    Shape shape;
    std::int64_t bytes;
    double start;
    double seconds;
  };

  const std::vector<Event>& events() const noexcept { return events_; }

  void before_kernel(const detail::Invocation& /*call*/, Backend& backend) override {
    backend.synchronize();
    stopwatch_ = backend.start_stopwatch();
    start_ = Clock::now();
  }

  void after_kernel(const detail::Invocation& call, Backend& backend) override {
    const std::unique_ptr<Stopwatch> stopwatch = std::move(stopwatch_);
    std::chrono::duration<double> seconds(stopwatch != nullptr ? stopwatch->stop() : 0);
    backend.synchronize();
    if (stopwatch == nullptr) seconds = Clock::now() - start_;
    std::int64_t bytes = 0;
    const auto count = [&](const Tensor& tensor) {
      // A broadcast view is read from no more memory than lies under it.
      auto size = static_cast<std::int64_t>(size_of(tensor.dtype()));
      for (int axis = 0; axis < tensor.rank(); ++axis)
        size *= tensor.strides()[axis] != 0 ? tensor.shape()[axis] : 1;
      bytes += tensor.size() > 0 ? size : 0;
    };
    for (int i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs.has(i)) count(call.inputs[i]);
    }
    std::ranges::for_each(call.outputs, count);
    events_.push_back({call.type.name, detail::BackwardScope::current(), backend.info().name,
                       call.outputs[0].shape(), bytes,
                       std::chrono::duration<double>(start_ - origin_).count(), seconds.count()});
  }

 private:
  Clock::time_point origin_ = Clock::now();
  Clock::time_point start_;
  std::unique_ptr<Stopwatch> stopwatch_;
  std::vector<Event> events_;
};

Profiler::Profiler() : recorder_(std::make_unique<Recorder>()) {}

Profiler::~Profiler() = default;

std::vector<KernelProfile> Profiler::kernels() const {
  std::map<std::string_view, std::size_t> rows;
  std::vector<KernelProfile> kernels;
  for (const Recorder::Event& event : recorder_->events()) {
    if (rows.emplace(event.kernel, kernels.size()).second) kernels.push_back({std::string(event.kernel)});
    KernelProfile& kernel = kernels[rows[event.kernel]];
    ++kernel.calls;
    kernel.seconds += event.seconds;
    kernel.bytes += event.bytes;
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelProfile::seconds);
  return kernels;
}

void Profiler::write_chrome_trace(std::ostream& out) const {
  std::ostringstream text = plain_stream();
  text << std::setprecision(3) << R"({"traceEvents": [)";
  const char* separator = "\n";
  for (const Recorder::Event& event : recorder_->events()) {
    text << std::exchange(separator, ",\n") << R"({"name": )" << std::quoted(event.kernel) << R"(, "cat": ")"
         << (event.gradient_of.empty() ? "forward" : "backward")
         << R"(", "ph": "X", "pid": 0, "tid": 0, "ts": )" << event.start * 1e6 << R"(, "dur": )"
         << event.seconds * 1e6 << R"(, "args": {"device": )" << std::quoted(event.device)
         << R"(, "shape": ")" << event.shape << R"(", "bytes": )" << event.bytes;
    if (!event.gradient_of.empty()) text << R"(, "gradient of": )" << std::quoted(event.gradient_of);
    text << "}}";
  }
  out << text.str() << "\n]}\n";
}

std::ostream& operator<<(std::ostream& out, const Profiler& profiler) {
  const std::vector<KernelProfile> kernels = profiler.kernels();
  double total = 0;
  int width = 6;
  for (const KernelProfile& kernel : kernels) {
    total += kernel.seconds;
    width = std::max(width, static_cast<int>(kernel.name.size()));
  }
  std::ostringstream text = plain_stream();
  text << std::left << std::setw(width) << "kernel" << std::right
       << "     calls          ms   share          MB\n";
  for (const KernelProfile& kernel : kernels) {
    text << std::left << std::setw(width) << kernel.name << std::right << std::setw(10) << kernel.calls
         << std::setprecision(3) << std::setw(12) << kernel.seconds * 1e3 << std::setprecision(1)
         << std::setw(7) << (total > 0 ? 100 * kernel.seconds / total : 0) << '%' << std::setprecision(3)
         << std::setw(12) << static_cast<double>(kernel.bytes) / 1e6 << '\n';
  }
  return out << text.str();
}

}  // namespace reel
