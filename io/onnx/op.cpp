#include "op.hpp"

#include <algorithm>

namespace reel::io::onnx {

Values Subgraph::operator()(const Call& call, Values arguments) const {
  if (arguments.size() != inputs)
    reject("a subgraph takes ", inputs, " inputs, and is given ", arguments.size());
  for (const Value& value : std::span(call.captured).subspan(first_capture, captures))
    arguments.push_back(value);
  return (*program)(call.run, std::move(arguments));
}

Message Node::find(std::string_view name, Tag field, bool required) const {
  const auto found = attributes.find(name);
  if (found == attributes.end() && required) reject("it lacks the attribute ", name);
  if (found == attributes.end()) return {};
  read_.insert(found->first);
  const std::int64_t type = found->second.integer(AttributeProto::type);
  if (type != attribute_type(field) && (type != 0 || !found->second.has(field)))
    reject("its attribute ", name, " has the wrong type");
  return found->second;
}

std::int64_t Node::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : find(name, AttributeProto::i, true).integer(AttributeProto::i);
}

int Node::small(std::string_view name, std::optional<int> fallback) const {
  const std::int64_t value = integer(name, fallback);
  if (value <= INT32_MIN || value >= INT32_MAX)
    reject("its attribute ", name, " is ", value, ", which is out of range");
  return static_cast<int>(value);
}

double Node::real(std::string_view name, double fallback) const {
  const std::vector<float> values = find(name, AttributeProto::f).reals(AttributeProto::f);
  return !has(name) ? fallback : values.empty() ? 0 : values.back();
}

std::string_view Node::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? find(name, AttributeProto::s).text(AttributeProto::s) : fallback;
}

std::size_t Node::constant(std::string_view name) const {
  return position_of(find(name, AttributeProto::t, true)[AttributeProto::t]);
}

Subgraph Node::graph(std::string_view name) const {
  return compile(find(name, AttributeProto::g, true)[AttributeProto::g]);
}

void Node::require(std::string_view name, std::int64_t value) const {
  if (integer(name, value) != value) unsupported(detail::join({name, " = ", integer(name)}));
}

std::vector<std::string_view> Node::unread() const {
  std::vector<std::string_view> names;
  for (const auto& [name, attribute] : attributes) {
    if (!read_.contains(name)) names.push_back(name);
  }
  return names;
}

std::map<std::string_view, const Op*> all_ops() {
  std::map<std::string_view, const Op*> ops;
  for (const auto family : {array_ops, attention_ops, control_ops, image_ops, index_ops, math_ops, norm_ops,
                            quantize_ops, recurrent_ops, reduce_ops, signal_ops, window_ops}) {
    for (const Op& op : family()) ops.emplace(op.name, &op);
  }
  return ops;
}

std::string letters_for(const Node& node, std::string_view letters,
                        const std::vector<std::string_view>& names) {
  const bool repeats = letters.ends_with('*');
  std::string each(letters.substr(0, letters.size() - (repeats ? 1 : 0)));
  const bool all_required = each.find('?') == std::string::npos;
  const std::size_t required =
      all_required ? std::max(each.size(), repeats ? names.size() : 0) : each.find('?');
  std::erase(each, '?');
  for (std::size_t i = 0; i < std::max(required, names.size()); ++i) {
    const bool given = i < names.size() && !names[i].empty();
    if (!given && i < required) reject("it lacks input ", i);
    if (given && i >= each.size() && !repeats) node.unsupported(detail::join({"input ", i}));
  }
  each.resize(names.size(), repeats ? each.back() : 'x');
  return each;
}

std::size_t position_of(const Message& tensor) {
  supported_type(tensor.integer(TensorProto::data_type));
  return static_cast<std::size_t>(tensor.integer(TensorProto::position));
}

Tensor laid_along(const Tensor& vector, int axis, int rank) {
  Shape shape = Dims::filled(rank, 1);
  shape[resolve_axis(axis, shape, "the axis")] = vector.size();
  return reshape(vector, shape);
}

Tensor count_along(std::int64_t count, int axis, int rank) { return laid_along(arange(count), axis, rank); }

Tensor part_along(const Tensor& x, int axis, const Range& range) {
  std::vector<Subscript> subscripts(static_cast<std::size_t>(resolve_axis(axis, x.shape(), "the axis")),
                                    Range{});
  subscripts.emplace_back(range);
  return index(x, subscripts);
}

}  // namespace reel::io::onnx
