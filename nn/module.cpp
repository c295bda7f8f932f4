#include <reel/nn/module.hpp>

#include <map>
#include <set>

#include <reel/detail/message.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/cast.hpp>

namespace reel::nn {
namespace {

using detail::fail;

constinit thread_local int clones_under_way = 0;

/// Collects all that is wrong with a state, by kind.
class Complaints {
 public:
  void add(const char* kind, const std::string& entry) {
    std::string& list = lists_[kind];
    detail::add_to_list(list, entry);
  }

  void throw_if_any() const {
    std::string text;
    for (const auto& [kind, list] : lists_)
      text += detail::join({text.empty() ? "" : "; ", kind, ": ", list});
    if (!text.empty()) fail("load_state", "the state does not fit the module; ", text);
  }

 private:
  std::map<std::string, std::string> lists_;
};

}  // namespace

void Visitor::operator()(std::string_view name, ModuleBase& module) {
  const std::size_t length = prefix_.size();
  if (!name.empty()) prefix_.append(name).append(".");
  module.members(*this);
  prefix_.resize(length);
}

void Visitor::add(std::string_view name, Member member) {
  if (!member.variable.defined()) return;
  member.name = prefix_ + std::string(name);
  members_.push_back(std::move(member));
}

ModuleBase::ModuleBase(const ModuleBase& /*other*/) {
  if (clones_under_way == 0)
    fail("Module",
         "a module cannot be copied; move it with std::move, pass it by reference or std::cref, or use "
         "clone()");
}

ModuleBase::Cloning::Cloning() noexcept { ++clones_under_way; }

ModuleBase::Cloning::~Cloning() { --clones_under_way; }

std::vector<Visitor::Member> ModuleBase::list_members() const {
  Visitor visitor;
  const_cast<ModuleBase*>(this)->members(
      visitor);  // Listing changes nothing, and one function serves both uses.
  return std::move(visitor.members_);
}

std::vector<Variable> ModuleBase::parameters() const {
  std::vector<Variable> parameters;
  std::set<std::uint64_t> seen;
  for (const Visitor::Member& member : list_members()) {
    if (!member.is_buffer && seen.insert(member.variable.id()).second) parameters.push_back(member.variable);
  }
  return parameters;
}

std::map<std::string, Variable> ModuleBase::named_variables() const {
  std::map<std::string, Variable> variables;
  for (const Visitor::Member& member : list_members()) variables.emplace(member.name, member.variable);
  return variables;
}

NamedTensors ModuleBase::parameter_values() const {
  NamedTensors values;
  std::set<std::uint64_t> seen;
  for (const Visitor::Member& member : list_members()) {
    if (!member.is_buffer && seen.insert(member.variable.id()).second)
      values.emplace(member.name, member.variable.value());
  }
  return values;
}

NamedTensors ModuleBase::state() const {
  const NoGrad no_grad;
  NamedTensors state;
  for (const Visitor::Member& member : list_members()) {
    const Tensor value = cast(member.variable, member.options.stored_as.value_or(member.variable.dtype()));
    if (!state.emplace(member.name, value).second) fail("state", "two members are named '", member.name, "'");
  }
  return state;
}

void ModuleBase::load_state(const NamedTensors& state, const LoadStateOptions& options) {
  const NoGrad no_grad;
  const std::vector<Visitor::Member> members = list_members();
  Complaints complaints;
  std::set<std::string_view> expected;
  std::set<std::uint64_t> given;
  std::vector<std::pair<Variable, Tensor>> assignments;
  for (const Visitor::Member& member : members) {
    expected.insert(member.name);
    const auto found = state.find(member.name);
    if (found == state.end() || !found->second.defined()) continue;
    given.insert(member.variable.id());
    assignments.emplace_back(member.variable, found->second);
    if (const Shape& shape = found->second.shape(); shape != member.variable.shape()) {
      complaints.add("wrong shape",
                     detail::join({member.name, " is ", shape, " instead of ", member.variable.shape()}));
    }
  }
  for (const Visitor::Member& member : members) {
    if (!options.allow_missing && member.options.required && !given.contains(member.variable.id()))
      complaints.add("missing", member.name);
  }
  for (const auto& [name, value] : state) {
    if (!options.allow_unexpected && !expected.contains(name)) complaints.add("unexpected", name);
  }
  complaints.throw_if_any();
  if (assignments.empty() && !members.empty() && !state.empty()) {
    fail("load_state", "no entry has the name of a member; the state begins with '", state.begin()->first,
         "', and the module with '", members[0].name, "'");
  }

  // Whatever can fail, such as memory on the device, does so before the first assignment.
  for (auto& [variable, value] : assignments)
    value = Variable(cast(value, variable.dtype()).to(variable.device())).value();
  for (const auto& [variable, value] : assignments) variable.assign(value);
}

void ModuleBase::set_trainable(bool trainable) const {
  for (const Variable& parameter : parameters()) parameter.set_trainable(trainable);
}

void ModuleBase::to(const Device& device) {
  for (const Visitor::Member& member : list_members()) member.variable.move_to(device);
}

void ModuleBase::to(DType dtype) {
  constexpr DTypeSet real = dtypes::floats | dtypes::halves;
  if (!real.contains(dtype)) fail("to", "the dtype is ", dtype, "; expected ", real);
  const bool wide = dtype == DType::float64;
  for (const Visitor::Member& member : list_members()) {
    const Variable& variable = member.variable;
    const bool is_matrix = !member.is_buffer && variable.shape().size() == 2;
    if (real.contains(variable.dtype())) variable.convert_to(wide || is_matrix ? dtype : DType::float32);
    if (dtypes::complexes.contains(variable.dtype()))
      variable.convert_to(wide ? DType::complex128 : DType::complex64);
  }
}

void ModuleBase::detach_variables() {
  const NoGrad no_grad;
  std::map<std::uint64_t, Variable> copies;
  for (const Visitor::Member& member : list_members()) {
    Variable& copy = copies[member.variable.id()];
    // The elements can be shared: neither variable updates them in place while the other holds them.
    if (!copy.defined())
      copy = Variable(member.variable.value(), {member.variable.name(), member.variable.trainable()});
    member.variable = copy;
  }
}

void ModuleBase::redraw_parameters(Generator generator) {
  for (const Visitor::Member& member : list_members()) {
    if (member.parameter != nullptr) member.parameter->redraw_if_untouched(generator);
  }
}

}  // namespace reel::nn
