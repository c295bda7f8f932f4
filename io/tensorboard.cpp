#include <reel/io/tensorboard.hpp>

#include <bit>
#include <chrono>
#include <string>
#include <system_error>
#include <utility>

#include <reel/no_grad.hpp>
#include <reel/ops/elementwise.hpp>

#include "reading.hpp"

// An event file is a sequence of TFRecords, each of which holds an `Event` of TensorFlow's event.proto.
namespace reel::io {
namespace {

namespace fs = std::filesystem;

template <class Bits>
std::string little_endian(Bits bits) {
  std::string bytes;
  for (unsigned i = 0; i < sizeof(Bits); ++i) bytes += static_cast<char>(bits >> (8 * i));
  return bytes;
}

/// The CRC-32C of `bytes`, masked as TFRecords have it. zlib's CRC has another polynomial.
std::string checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0x82F63B78U : 0U);
  }
  return little_endian(std::rotr(~crc, 15) + 0xA282EAD8U);
}

// Protocol Buffers: a field starts with its number and the kind of its encoding.
std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}
std::string field(unsigned number, std::int64_t value) {
  return varint(number << 3U) + varint(static_cast<std::uint64_t>(value));
}
std::string field(unsigned number, double value) {
  return varint(number << 3U | 1U) + little_endian(std::bit_cast<std::uint64_t>(value));
}
std::string field(unsigned number, std::string_view bytes) {
  return (varint(number << 3U | 2U) + varint(bytes.size())).append(bytes);
}
std::string field(unsigned number, float value) {
  return varint(number << 3U | 5U) + little_endian(std::bit_cast<std::uint32_t>(value));
}

constexpr unsigned event_time = 1, event_step = 2, event_version = 3, event_summary = 5, event_session = 7;
constexpr unsigned summary_value = 1, value_tag = 1, value_scalar = 2, session_status = 1;
constexpr std::int64_t session_start = 1;

std::chrono::microseconds now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
}

std::string record(std::int64_t step, const std::string& content) {
  const std::string event =
      field(event_time, std::chrono::duration<double>(now()).count()) + field(event_step, step) + content;
  const std::string length = little_endian(std::uint64_t{event.size()});
  return length + checksum(length) + event + checksum(event);
}

}  // namespace

EventFile::EventFile(const fs::path& folder, std::int64_t first_step) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse(folder, "cannot make the folder: ", error.message());
  // TensorBoard reads a folder's files in the order of their names.
  for (std::int64_t time = now().count(); path_.empty() || fs::exists(path_, error); ++time) {
    const std::string digits = std::to_string(time % 1'000'000 + 1'000'000).substr(1);
    path_ = folder / detail::join({"events.out.tfevents.", time / 1'000'000, ".", digits, ".reel"});
  }
  append_to(path_, record(0, field(event_version, "brain.Event:2")) +
                       record(first_step, field(event_session, field(session_status, session_start))));
}

void EventFile::add_scalar(std::string_view tag, double value, std::int64_t step) {
  const std::string point = field(value_tag, tag) + field(value_scalar, static_cast<float>(value));
  append_to(path_, record(step, field(event_summary, field(summary_value, point))));
}

TensorBoardLog::TensorBoardLog(fs::path folder, const TensorBoardOptions& options)
    : folder_(std::move(folder)), options_(options) {
  if (options.every < 1) detail::fail("TensorBoardLog", "every is ", options.every, "; expected 1 or more");
}

void TensorBoardLog::on_start(nn::TrainingRun& run) {
  losses_ = 0;
  if (run.rank() == 0) file_.emplace(folder_, run.step() + 1);
}

void TensorBoardLog::on_step(nn::TrainingRun& run, const nn::StepResult& step) {
  if (!file_) return;
  const NoGrad no_grad;
  loss_sum_ = losses_++ == 0 ? step.loss : loss_sum_ + step.loss;
  if (run.step() % options_.every != 0) return;
  const auto count = static_cast<double>(std::exchange(losses_, 0));
  file_->add_scalar("step/loss", loss_sum_.item<double>() / count, run.step());
}

void TensorBoardLog::on_epoch_end(nn::TrainingRun& run, const nn::Scores& scores) {
  if (!file_) return;
  for (const auto& [name, value] : scores) file_->add_scalar("epoch/" + name, value, run.step());
}

}  // namespace reel::io
