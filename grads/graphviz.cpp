#include <iomanip>
#include <set>
#include <sstream>

#include <reel/gradient_tape.hpp>

namespace reel {

std::string GradientTape::to_graphviz() const {
  check_usable("to_graphviz");
  std::ostringstream dot;
  dot.imbue(std::locale::classic());
  dot << "digraph tape {\n  node [shape=box];\n";
  std::set<int> declared;
  const auto declare = [&](const detail::TapeValue& value, const char* style) {
    if (!declared.insert(value.slot).second) return;
    dot << "  v" << value.slot << " [shape=ellipse, " << style << "label=\"" << value.dtype << ' '
        << value.shape() << "\"];\n";
  };
  int call = 0;
  for (const detail::TapeEntry* entry = tape_.first(); entry != nullptr; entry = entry->next, ++call) {
    dot << "  k" << call << " [label=" << std::quoted(entry->type->name) << "];\n";
    const auto emphasis = [](const detail::TapeValue& value) {
      return value.saved.defined() ? " [style=bold];\n" : ";\n";
    };
    for (const detail::TapeValue& input : entry->inputs) {
      if (input.slot == detail::no_slot) continue;
      declare(input, "style=filled, ");
      dot << "  v" << input.slot << " -> k" << call << emphasis(input);
    }
    for (const detail::TapeValue& output : entry->outputs) {
      if (output.slot == detail::no_slot) continue;
      declare(output, "");
      dot << "  k" << call << " -> v" << output.slot << emphasis(output);
    }
  }
  dot << "}\n";
  return dot.str();
}

}  // namespace reel
