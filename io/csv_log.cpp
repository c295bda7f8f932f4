#include <reel/io/csv_log.hpp>

#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "system.hpp"

namespace reel::io {
namespace {

std::string field(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// The shortest text that reads back as `value`, whatever the locale.
std::string field(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string row(const nn::TrainingRun& run, std::size_t epoch) {
  const nn::Scores& scores = run.history()[epoch];
  std::string text = std::to_string(epoch + 1);
  for (const std::string& name : run.score_names()) {
    text += ',';
    if (const auto found = scores.find(name); found != scores.end()) text += field(found->second);
  }
  return text + '\n';
}

}  // namespace

CsvLog::CsvLog(std::filesystem::path path) : path_(std::move(path)) {}

void CsvLog::on_start(nn::TrainingRun& run) {
  if (run.rank() != 0) return;
  std::string text = "epoch";
  for (const std::string& name : run.score_names()) text += ',' + field(name);
  text += '\n';
  for (std::size_t epoch = 0; epoch < run.history().size(); ++epoch) text += row(run, epoch);
  replace_file(path_, std::as_bytes(std::span(text)));
}

void CsvLog::on_epoch_end(nn::TrainingRun& run, const nn::Scores& /*scores*/) {
  if (run.rank() == 0) append_to(path_, row(run, run.history().size() - 1));
}

}  // namespace reel::io
