#include "draft.hpp"

#include <reel/default_device.hpp>
#include <reel/ops/create.hpp>
#include <reel/storage.hpp>

namespace reel::io::onnx {

Name Draft::claim(const Name& wanted) {
  Name name = wanted;
  while (claims_[name]++ > 0) name = wanted + "_" + std::to_string(claims_[wanted]++ / 2);
  return name;
}

Name Draft::add(std::string_view op, std::vector<Name> inputs, std::vector<DraftAttribute> attributes,
                int outputs) {
  std::vector<Name> names{claim("/" + std::string(op))};
  while (std::ssize(names) < outputs) names.push_back(names[0] + ":" + std::to_string(names.size()));
  while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
  return nodes.emplace_back(DraftNode{op, std::move(inputs), std::move(names), std::move(attributes)})
      .outputs[0];
}

Name Draft::constant(const Tensor& value, const Name& wanted) {
  const Layout& layout = value.layout();
  std::vector<std::int64_t> key{static_cast<std::int64_t>(detail::TensorAccess::node(value).owner->id),
                                layout.offset};
  for (int axis = 0; axis < value.rank(); ++axis)
    key.insert(key.end(), {layout.shape[axis], layout.shape[axis] > 1 ? layout.strides[axis] : 0});
  const auto [view, is_new] = views_.try_emplace(key);
  if (is_new) {
    view->second = claim(wanted.empty() ? "/constant" : wanted);
    constants.push_back({view->second, value, !wanted.empty()});
  }
  return view->second;
}

Name Draft::number(double value, DType dtype) { return constant(full({}, value, {dtype, cpu()})); }

Name Draft::integers(const Dims& values) { return constant(tensor(std::span(values), {.device = cpu()})); }

Name Draft::cast(const Name& x, DType dtype) {
  return add("Cast", {x}, {{"to", static_cast<std::int64_t>(type_of(dtype))}});
}

Name Draft::reshape(const Name& x, const Shape& shape) {
  return add("Reshape", {x, integers(shape)}, {{"allowzero", 1}});
}

}  // namespace reel::io::onnx
