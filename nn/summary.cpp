#include <algorithm>
#include <array>
#include <set>

#include <reel/nn/module.hpp>

namespace reel::nn {
namespace {

/// With commas between thousands, whatever the locale.
std::string grouped(std::int64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

struct Layer {
  std::string name;
  std::string output{};
  std::string parameters{};
  std::int64_t count = 0;
};

/// Name, output, count and parameters.
using Row = std::array<std::string, 4>;

std::string aligned(const std::vector<Row>& rows, bool with_outputs) {
  std::array<std::size_t, 3> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text.append(row[0]).append(widths[0] - row[0].size() + 2, ' ');
    if (with_outputs) text.append(row[1]).append(widths[1] - row[1].size() + 2, ' ');
    text.append(widths[2] - row[2].size(), ' ').append(row[2]).append("  ").append(row[3]);
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace

std::string ModuleBase::summary() const { return summarize({}); }

std::string ModuleBase::summarize(const std::vector<std::pair<std::string, Shape>>& outputs) const {
  std::vector<Layer> layers;
  layers.reserve(outputs.size());
  for (const auto& [name, shape] : outputs) layers.push_back({name, to_string(shape)});
  // The row of a layer is made on first use, after the rows of the top-level member that holds it.
  const auto layer_named = [&](const std::string& name) -> Layer& {
    if (const auto found = std::ranges::find(layers, name, &Layer::name); found != layers.end())
      return *found;
    const auto top = [](std::string_view path) { return path.substr(0, path.find('.')); };
    const auto kin = std::find_if(layers.rbegin(), layers.rend(),
                                  [&](const Layer& layer) { return top(layer.name) == top(name); });
    return *layers.insert(kin == layers.rend() ? layers.end() : kin.base(), {name});
  };

  std::int64_t trainable = 0;
  std::int64_t frozen = 0;
  std::int64_t buffered = 0;
  std::set<std::uint64_t> seen;
  for (const Visitor::Member& member : list_members()) {
    const Variable& variable = member.variable;
    const bool shared = !seen.insert(variable.id()).second;
    const std::int64_t count = shared ? 0 : variable.shape().product();
    (member.is_buffer ? buffered : variable.trainable() ? trainable : frozen) += count;
    if (member.is_buffer) continue;
    const std::size_t dot = member.name.rfind('.');
    const bool own = dot == std::string::npos;
    Layer& layer = layer_named(own ? "(self)" : member.name.substr(0, dot));
    layer.count += count;
    layer.parameters.append(layer.parameters.empty() ? "" : ", ")
        .append(member.name, own ? 0 : dot + 1)
        .append(" ")
        .append(to_string(variable.shape()))
        .append(shared                 ? " shared"
                : variable.trainable() ? ""
                                       : " frozen");
  }

  std::vector<Row> rows{{"layer", "output", "count", "parameters"}};
  for (const Layer& layer : layers)
    rows.push_back(
        {layer.name, layer.output, layer.parameters.empty() ? "" : grouped(layer.count), layer.parameters});
  return aligned(rows, !outputs.empty()) + grouped(trainable + frozen) +
         " parameters: " + grouped(trainable) + " trainable, " + grouped(frozen) + " frozen; " +
         grouped(buffered) + " values in buffers\n";
}

}  // namespace reel::nn
