#include <reel/nn/functional_call.hpp>

#include <cstdint>
#include <unordered_map>

#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>

namespace reel::detail {

class Substitution::Reads final : public Observer {
 public:
  bool replaces(const Variable& variable) const override { return values.contains(variable.id()); }

  void variable_read(const Variable& variable, Tensor& value) override {
    if (const auto found = values.find(variable.id()); found != values.end()) value = found->second;
  }

  std::unordered_map<std::uint64_t, Tensor> values;
};

Substitution::Substitution(const nn::ModuleBase& module, const NamedTensors& values)
    : reads_(std::make_unique<Reads>()) {
  constexpr std::string_view op = "functional_call";
  const std::map<std::string, Variable> variables = module.named_variables();
  for (const auto& [name, value] : values) {
    const auto found = variables.find(name);
    if (found == variables.end()) fail(op, "the module has no member called '", name, "'");
    const Variable& variable = found->second;
    if (!value.defined()) fail(op, "the value for '", name, "' is undefined");
    if (value.shape() != variable.shape())
      fail(op, "the value for '", name, "' has shape ", value.shape(), "; expected ", variable.shape());
    if (!reads_->values.emplace(variable.id(), value).second)
      fail(op, "'", name, "' is shared, and has a value under another of its names already");
  }
}

Substitution::~Substitution() = default;

}  // namespace reel::detail
