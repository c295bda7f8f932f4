#include <reel/io/tensorboard.hpp>

#include <bit>
#include <chrono>
#include <string>
#include <system_error>
#include <utility>

#include <protozero/pbf_writer.hpp>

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

// The field numbers of the messages Event, Summary, Summary.Value and SessionLog.
constexpr unsigned event_time = 1, event_step = 2, event_version = 3, event_summary = 5, event_session = 7;
constexpr unsigned summary_value = 1, value_tag = 1, value_scalar = 2, session_status = 1;
constexpr std::int32_t session_start = 1;

std::chrono::microseconds now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch());
}

/// The TFRecord of an `Event`, to which `add_content` adds what follows the time and the step.
template <class AddContent>
std::string record(std::int64_t step, const AddContent& add_content) {
  std::string event;
  protozero::pbf_writer writer(event);
  writer.add_double(event_time, std::chrono::duration<double>(now()).count());
  writer.add_int64(event_step, step);
  add_content(writer);
  const std::string length = little_endian(std::uint64_t{event.size()});
  return length + checksum(length) + event + checksum(event);
}

}  // namespace

EventFile::EventFile(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse(folder, "cannot make the folder: ", error.message());
  // TensorBoard reads a folder's files in the order of their names.
  for (std::int64_t time = now().count(); path_.empty() || fs::exists(path_, error); ++time) {
    const std::string digits = std::to_string(time % 1'000'000 + 1'000'000).substr(1);
    path_ = folder / detail::join({"events.out.tfevents.", time / 1'000'000, ".", digits, ".reel"});
  }
  const auto add_version = [](protozero::pbf_writer& event) {
    event.add_string(event_version, "brain.Event:2");
  };
  append_to(path_, record(0, add_version));
}

EventFile::EventFile(const fs::path& folder, std::int64_t first_step) : EventFile(folder) {
  const auto add_start = [](protozero::pbf_writer& event) {
    protozero::pbf_writer(event, event_session).add_enum(session_status, session_start);
  };
  append_to(path_, record(first_step, add_start));
}

void EventFile::add_scalar(std::string_view tag, double value, std::int64_t step) {
  const auto add_summary = [&](protozero::pbf_writer& event) {
    protozero::pbf_writer summary(event, event_summary);
    protozero::pbf_writer point(summary, summary_value);
    point.add_string(value_tag, tag.data(), tag.size());
    point.add_float(value_scalar, static_cast<float>(value));
  };
  append_to(path_, record(step, add_summary));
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
