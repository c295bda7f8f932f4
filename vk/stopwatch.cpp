#include <list>
#include <utility>

#include "backend.hpp"

namespace reel::vk {
namespace {

/// Two timestamps in the stream, around the work.
class StreamStopwatch final : public Stopwatch {
 public:
  explicit StreamStopwatch(VulkanBackend& backend)
      : device_(backend.shared_from_this()),
        stream_(backend.stream()),
        timestamps_(std::make_shared<Timestamps>(backend.context())),
        owner_{{timestamps_}} {
    stream_.timestamp(*timestamps_, Timestamps::start);
  }
  StreamStopwatch(const StreamStopwatch&) = delete;
  StreamStopwatch& operator=(const StreamStopwatch&) = delete;
  // If the kernel threw, the first timestamp is still to be written.
  ~StreamStopwatch() override { stream_.retire(std::move(owner_)); }

  double stop() override {
    stream_.timestamp(*timestamps_, Timestamps::end);
    stream_.drain();
    return timestamps_->seconds();
  }

 private:
  Device device_;
  Stream& stream_;
  std::shared_ptr<const Timestamps> timestamps_;
  std::list<Retired> owner_;
};

}  // namespace

std::unique_ptr<Stopwatch> VulkanBackend::start_stopwatch() {
  return context_->timestamp_bits > 0 ? std::make_unique<StreamStopwatch>(*this) : nullptr;
}

}  // namespace reel::vk
