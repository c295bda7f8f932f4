#include <reel/generator.hpp>

#include <utility>

#include <reel/detail/draw_log.hpp>
#include <reel/detail/message.hpp>

namespace reel {
namespace {

constinit thread_local const detail::DrawLog* innermost_log = nullptr;

}  // namespace

namespace detail {

DrawLog::DrawLog(std::vector<RandomStream>& streams, Mode mode) noexcept
    : streams_(streams), mode_(mode), outer_(std::exchange(innermost_log, this)) {}

DrawLog::~DrawLog() { innermost_log = outer_; }

RandomStream DrawLog::draw(const DrawLog* log, RandomStream& state) {
  if (log == nullptr) return {state.key, state.draw++};
  if (log->mode_ == Mode::note) return log->streams_.emplace_back(draw(log->outer_, state));
  if (log->repeated_ == log->streams_.size())
    fail<GradientError>("checkpoint", "the function drew more random numbers when it was called again");
  return log->streams_[log->repeated_++];
}

}  // namespace detail

RandomStream Generator::next() { return detail::DrawLog::draw(innermost_log, next_); }

}  // namespace reel
