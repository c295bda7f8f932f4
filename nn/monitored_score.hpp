#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <reel/detail/message.hpp>
#include <reel/nn/callback.hpp>

namespace reel::nn {

/// The name of the score that a callback watches: the one asked for, or else the validation's loss, or the
/// loss.
inline std::string monitored_score(std::string_view callback, const TrainingRun& run,
                                   const std::string& asked) {
  const std::vector<std::string>& names = run.score_names();
  const auto exists = [&](const std::string& name) { return std::ranges::find(names, name) != names.end(); };
  std::string name = !asked.empty() ? asked : exists("validation_loss") ? "validation_loss" : "loss";
  if (exists(name)) return name;
  std::string list;
  for (const std::string& known : names) detail::add_to_list(list, known);
  detail::fail(callback, "there is no score called '", name, "'; expected one of ", list);
}

}  // namespace reel::nn
