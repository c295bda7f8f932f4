#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reel/generator.hpp>
#include <reel/named_tensors.hpp>
#include <reel/nn/parameter.hpp>

namespace reel::nn {

/// Whether a call is part of training. Layers such as BatchNorm behave differently then.
enum class Mode : std::uint8_t {
  inference,  ///< No dropout, and running statistics are only read.
  training,   ///< Dropout is on, and running statistics are updated.
};
/// For `model(x, nn::inference)`, which is also what `model(x)` means.
inline constexpr Mode inference = Mode::inference;
/// For `model(x, nn::training)`.
inline constexpr Mode training = Mode::training;

/// How a buffer appears in a module's state.
struct BufferOptions {
  /// The dtype in which `state()` gives it; by default its own.
  std::optional<DType> stored_as{};
  /// Whether `load_state` needs an entry for it. If not, it keeps its value when there is none.
  bool required = true;
};

/// What `load_state` lets pass.
struct LoadStateOptions {
  /// Whether members without an entry just keep their values.
  bool allow_missing = false;
  /// Whether entries without a member are passed over.
  bool allow_unexpected = false;
};

class ModuleBase;
class Sequential;

/// What a module lists its members to. Undefined variables and empty optionals are passed over.
class REEL_API Visitor {
 public:
  Visitor(const Visitor&) = delete;
  Visitor& operator=(const Visitor&) = delete;

  /// A parameter.
  void operator()(std::string_view name, Parameter& parameter) {
    add(name, {{}, parameter, &parameter, false, {}});
  }
  /// A plain Variable as a parameter.
  void operator()(std::string_view name, Variable& parameter) {
    add(name, {{}, parameter, nullptr, false, {}});
  }
  /// A module, whose members are named "name.member".
  void operator()(std::string_view name, ModuleBase& module);
  /// A member that may be absent.
  template <class T>
  void operator()(std::string_view name, std::optional<T>& member) {
    if (member) (*this)(name, *member);
  }
  /// A list of members, named "name.0", "name.1", ...
  template <class T>
  void operator()(std::string_view name, std::vector<T>& members) {
    for (std::size_t i = 0; i < members.size(); ++i)
      (*this)(std::string(name) + "." + std::to_string(i), members[i]);
  }

  /// State that is saved and moved, but not trained.
  void buffer(std::string_view name, Variable& variable, const BufferOptions& options = {}) {
    add(name, {{}, variable, nullptr, true, options});
  }

 private:
  friend class ModuleBase;

  struct Member {
    std::string name;
    Variable& variable;
    Parameter* parameter;
    bool is_buffer;
    BufferOptions options;
  };

  Visitor() = default;
  ~Visitor() = default;
  void add(std::string_view name, Member member);

  std::string prefix_;
  std::vector<Member> members_;
};

/// What all modules can do, whatever their type. Derive from `Module`.
class REEL_API ModuleBase {
 public:
  virtual ~ModuleBase() = default;
  ModuleBase& operator=(const ModuleBase&) = delete;

  /// Lists the parameters, buffers and modules that this one holds: `visit("weight", weight_)`.
  virtual void members(Visitor& visit) = 0;

  /// The parameters, frozen ones too, in the order listed. One that is shared appears once.
  std::vector<Variable> parameters() const;
  /// The parameters and buffers, under their names in `state()`.
  std::map<std::string, Variable> named_variables() const;
  /// The values of `parameters()`, each under the first of its names. Unlike those of `state()`, tapes follow
  /// them.
  NamedTensors parameter_values() const;

  /// The values of all parameters and buffers, under the names and in the layouts that PyTorch uses.
  NamedTensors state() const;

  /// Assigns every parameter and buffer from `state`, converting to its dtype and device. Entries that are
  /// missing, unexpected or of the wrong shape are all named in one `InvalidArgument`, and then nothing has
  /// changed. A shared variable needs an entry under only one of its names.
  void load_state(const NamedTensors& state, const LoadStateOptions& options = {});

  /// Freezes or thaws every parameter. Running statistics follow the mode of a call instead.
  void set_trainable(bool trainable) const;

  /// A table of the layers with their parameters' shapes and counts, and the totals.
  std::string summary() const;

  /// Moves every parameter and buffer. They stay the same Variables, and an optimizer's state follows them.
  void to(const Device& device);
  /// Converts the floating-point parameters and buffers to float32 or float64, and the complex ones to match.
  /// They stay the same Variables, and an optimizer's state follows them.
  ///
  /// float16 and bfloat16 are for weights that are frozen. Only the matrices among the parameters take those,
  /// which `matmul` reads as they are, and all else becomes float32.
  void to(DType dtype);

 protected:
  ModuleBase() = default;
  ModuleBase(ModuleBase&&) noexcept = default;
  ModuleBase& operator=(ModuleBase&&) noexcept = default;
  /// Only `clone()` may copy a module; anywhere else this throws, since the copy would share the variables.
  /// It is not deleted because `clone()` needs the copy constructor that the compiler writes for a user's
  /// module.
  ModuleBase(const ModuleBase& other);

  /// For a container's constructor: draws the parameters again by their position. See `Parameter`.
  void redraw_parameters(Generator generator);

 private:
  template <class Derived>
  friend class Module;
  friend class Sequential;

  /// Allows copies on this thread while it lives.
  class REEL_API Cloning {
   public:
    Cloning() noexcept;
    Cloning(const Cloning&) = delete;
    Cloning& operator=(const Cloning&) = delete;
    ~Cloning();
  };

  /// Replaces each variable by a new one of the same value. Those that were shared with each other still are.
  void detach_variables();
  /// `summary()` with a column of `outputs`, which are the names of members and the shapes that they give.
  std::string summarize(const std::vector<std::pair<std::string, Shape>>& outputs) const;
  std::vector<Visitor::Member> list_members() const;
};

/// The base of a module `Derived`, which defines `members` and a const `forward`:
///
///     struct Mlp : nn::Module<Mlp> {
///       nn::Linear hidden{784, 128}, out{128, 10};
///       Tensor forward(const Tensor& x) const { return out(relu(hidden(x))); }
///       void members(nn::Visitor& visit) override { visit("hidden", hidden), visit("out", out); }
///     };
///
/// `forward` may take any arguments, and a `Mode` after them. Modules are moved, not copied.
template <class Derived>
class Module : public ModuleBase {
 public:
  /// Calls `forward`, with `inference` if it wants a mode and is given none.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    const auto& self = static_cast<const Derived&>(*this);
    if constexpr (requires { self.forward(std::forward<Arguments>(arguments)...); }) {
      return self.forward(std::forward<Arguments>(arguments)...);
    } else {
      return self.forward(std::forward<Arguments>(arguments)..., inference);
    }
  }

  /// Calls `forward` with the mode, or without if it has no use for one.
  template <class Argument>
  auto operator()(Argument&& x, Mode mode) const {
    const auto& self = static_cast<const Derived&>(*this);
    if constexpr (requires { self.forward(std::forward<Argument>(x), mode); }) {
      return self.forward(std::forward<Argument>(x), mode);
    } else {
      return self.forward(std::forward<Argument>(x));
    }
  }

  /// A deep copy, with variables of its own.
  Derived clone() const {
    const Cloning cloning;
    Derived copy(static_cast<const Derived&>(*this));
    static_cast<Module&>(copy).detach_variables();
    return copy;
  }
};

}  // namespace reel::nn
