#include "schedule.hpp"

#include <map>
#include <utility>

namespace reel::io {

std::size_t Schedule::add(const std::vector<Port>& inputs) {
  steps.push_back({inputs});
  return steps.size() - 1;
}

void Schedule::finish(const std::vector<Port>& outputs) {
  // From the end, where the first read that is met is the last that happens.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> assigned;
  const auto plan = [&](const std::vector<Port>& sources) {
    std::vector<Read> reads(sources.size());
    for (std::size_t i = sources.size(); i-- > 0;) {
      const auto [step, index] = sources[i];
      const auto [slot, is_new] = assigned.try_emplace({step, index}, assigned.size());
      if (is_new) (step == Port::arguments ? arguments : steps[step].writes).push_back({index, slot->second});
      reads[i] = {slot->second, is_new};
    }
    return reads;
  };
  results = plan(outputs);
  for (std::size_t i = steps.size(); i-- > 0;) steps[i].reads = plan(std::exchange(steps[i].sources, {}));
  slots = assigned.size();
}

Order sort_nodes(const std::vector<std::vector<Port>>& inputs, const std::vector<Port>& roots) {
  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(inputs.size(), State::unseen);
  std::vector<std::pair<std::size_t, std::size_t>> path;  // Nodes, and how many of their inputs were seen.
  Order order;
  const auto enter = [&](std::size_t node) {
    if (states[node] == State::open) order.cycle = node;
    if (states[node] != State::unseen) return;
    states[node] = State::open;
    path.emplace_back(node, 0);
  };
  for (const Port& root : roots) {
    for (enter(root.step); !path.empty();) {
      const auto [node, seen] = path.back();
      if (seen < inputs[node].size()) {
        ++path.back().second;
        enter(inputs[node][seen].step);
      } else {
        states[node] = State::done;
        order.nodes.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace reel::io
