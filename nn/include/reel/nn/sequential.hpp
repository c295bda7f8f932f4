#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/type_id.hpp>
#include <reel/nn/module.hpp>
#include <reel/ops/activation.hpp>

namespace reel::detail {

/// Passing a module in any other way would copy it.
template <class L>
concept MovedInIfModule =
    !std::derived_from<std::remove_cvref_t<L>, nn::ModuleBase> || std::same_as<L, std::remove_cvref_t<L>>;

}  // namespace reel::detail

namespace reel::nn {

/// Layers that run one after the other, named "0", "1", ... in its state. A layer is a module that is moved
/// in, or any function from a Tensor, and perhaps a Mode, to a Tensor.
class REEL_API Sequential : public Module<Sequential> {
 public:
  /// No layers yet.
  Sequential() = default;
  /// Takes the layers, and seeds their parameters by position: see `Parameter`.
  template <detail::MovedInIfModule... Layers>
    requires(sizeof...(Layers) > 1 || (!std::same_as<std::remove_cvref_t<Layers>, Sequential> && ...))
  explicit Sequential(Layers&&... layers) {
    (add(std::forward<Layers>(layers)), ...);
    redraw_parameters(default_generator().split());
  }
  Sequential(Sequential&&) noexcept = default;
  Sequential& operator=(Sequential&&) noexcept = default;
  /// For `clone()` alone.
  explicit Sequential(const Sequential& other);
  Sequential& operator=(const Sequential&) = delete;
  ~Sequential() override = default;

  /// Appends a layer.
  template <detail::MovedInIfModule L>
  Sequential& add(L&& layer) {
    layers_.push_back(std::make_unique<Holder<std::decay_t<L>>>(std::in_place, std::forward<L>(layer)));
    pair_last_layers();
    return *this;
  }

  /// The number of layers.
  std::size_t size() const noexcept { return layers_.size(); }

  /// Whether there is a layer `index`, and it is an `L`.
  template <class L>
  bool holds(std::size_t index) const noexcept {
    return index < size() && layers_[index]->type().is<L>();
  }

  /// Layer `index`, which must be an `L`.
  template <class L>
  const L& get(std::size_t index) const {
    if (!holds<L>(index)) refuse_layer(index);
    return static_cast<const Holder<L>&>(*layers_[index]).layer;
  }
  /// The same, to be changed.
  template <class L>
  L& get(std::size_t index) {
    return const_cast<L&>(std::as_const(*this).get<L>(index));
  }

  /// Runs each layer on the result of the one before. An activation goes into the pass of a `Linear`, a
  /// `Conv`, a `BatchNorm` or a `GroupNorm` before it.
  Tensor forward(Tensor x, Mode mode) const;
  void members(Visitor& visit) override;

  using Module::summary;
  /// The summary with the shape that each layer gives in inference, starting from `example`.
  std::string summary(Tensor example) const;

 private:
  using PairedCall = Tensor (*)(const ModuleBase&, const Tensor&, Mode, const Activation&);

  struct Layer {
    virtual ~Layer() = default;
    virtual Tensor call(Tensor x, Mode mode) const = 0;
    virtual detail::TypeId type() const noexcept = 0;
    /// Null for a function.
    virtual ModuleBase* module() noexcept = 0;
    /// Null if the layer cannot be copied.
    virtual std::unique_ptr<Layer> copy() const = 0;

    /// Null unless this layer does the work of the next too.
    PairedCall paired_call = nullptr;
    Activation (*next_activation)(const ModuleBase&) = nullptr;
  };

  template <class L>
  struct Holder final : Layer {
    template <class From>
    Holder(std::in_place_t /*tag*/, From&& from) : layer(std::forward<From>(from)) {}

    Tensor call(Tensor x, Mode mode) const override {
      if constexpr (std::is_invocable_v<const L&, Tensor, Mode>) {
        return layer(std::move(x), mode);
      } else {
        return layer(std::move(x));
      }
    }
    detail::TypeId type() const noexcept override { return detail::TypeId::of<L>(); }
    ModuleBase* module() noexcept override {
      if constexpr (std::is_base_of_v<ModuleBase, L>) return &layer;
      return nullptr;
    }
    std::unique_ptr<Layer> copy() const override {
      if constexpr (std::is_copy_constructible_v<L>) return std::make_unique<Holder>(std::in_place, layer);
      return nullptr;
    }

    L layer;
  };

  void pair_last_layers();
  [[noreturn]] void refuse_layer(std::size_t index) const;

  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace reel::nn
