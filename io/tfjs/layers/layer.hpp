#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/ops/activation.hpp>
#include <reel/ops/padding.hpp>

#include "../definition.hpp"

// The table of layer classes, under Keras's names, and what its rows are written with.
namespace reel::io::tfjs {

/// What the layers of one file share while they are built.
class Importer {
 public:
  /// Who wrote the file, where that changes what an option means.
  enum class Author : std::uint8_t { tfjs, keras2, keras3 };

  Importer(Definition& definition, Author written_by);

  /// The weight called "scope/name". Keras may have put models in front of that, and cells in between.
  WeightId find_weight(std::string_view scope, std::string_view name) const;
  /// The weight that has just this name.
  WeightId exact_weight(std::string_view scope, std::string_view name) const;

  Definition& model;
  Author author;
  /// The x of Keras 3.x, whose rules for masks have changed twice.
  int keras_minor = 0;
  /// Whether the weights come from a .keras file, where "layers/dense_1/vars/0" is the first weight of the
  /// second Dense layer, whatever that is called.
  bool by_position = false;
  std::set<std::string> unsupported;

 private:
  std::map<std::pair<std::string_view, std::string_view>, WeightId> exact_;
  std::map<std::pair<std::string_view, std::string_view>, WeightId> loose_;
};

/// An activation, as the part that a product can apply itself or else as a function.
struct Nonlinearity {
  Activation fused{};
  Tensor (*rest)(Tensor) = nullptr;

  /// For the result of a product that was given `fused`.
  Tensor finish(Tensor x) const { return rest != nullptr ? rest(std::move(x)) : std::move(x); }
  Tensor operator()(Tensor x) const { return finish(activate(std::move(x), fused)); }
};

/// A layer's description, while its function is built.
class Layer {
 public:
  /// A layer of a model, whose weights are under its own name.
  Layer(Importer& importer, const Field& description, bool trainable);

  /// A layer or cell within this one, whose weights are under the first of `scopes` that has them.
  Layer inner(const Field& description, std::vector<std::string> scopes) const;

  /// The same layer, with its weights further down the paths of a .keras file: in "cell", or "layers/dense".
  Layer at(std::string_view attribute) const;

  /// Looks up the class. What is unsupported is noted with the importer, and gives an empty function.
  Function build() const;

  /// An option.
  Field operator[](std::string_view key) const;
  /// In a file of Keras 3, throws `Unsupported` for an option that is set, but that nothing has read.
  void refuse_unread() const;
  bool from_keras3() const { return importer_->author == Importer::Author::keras3; }
  bool since_keras3(int minor) const { return from_keras3() && importer_->keras_minor >= minor; }
  Field config() const { return config_; }
  const std::string& type() const { return type_; }
  const std::string& name() const { return name_; }
  const std::vector<std::string>& scopes() const { return scopes_; }
  bool trainable() const { return trainable_; }
  Importer& importer() const { return *importer_; }
  std::string label() const { return "layer '" + name_ + "' (" + type_ + ")"; }

  /// An option that must be a positive integer.
  int count(std::string_view key) const;
  /// An option with a positive integer for each of `rank` axes, or one for all.
  Dims sizes(std::string_view key, int rank, const Dims& fallback = {}) const;
  /// `fallback` if the option is absent, and none if it is null.
  Nonlinearity activation(std::string_view key = "activation", std::string_view fallback = "linear") const;
  Padding padding() const;
  DataFormat format() const;
  bool channels_first() const { return format() == DataFormat::channels_first; }
  /// Throws `Unsupported` if the option is true.
  void refuse_flag(std::string_view key) const;

  bool has_weight(std::string_view name) const { return find(name) != WeightId::none; }
  /// A weight that must be there, in `shape` if one is given. -1 is any size.
  WeightId weight(std::string_view name, const std::optional<Shape>& shape = {}) const;
  /// The same if the option `key` is not false; else none.
  WeightId weight_if(std::string_view key, std::string_view name,
                     const std::optional<Shape>& shape = {}) const;
  /// A weight that is not trained.
  WeightId statistic(std::string_view name) const;

 private:
  WeightId find(std::string_view name) const;

  Importer* importer_;
  Field config_;
  std::string type_;
  std::string name_;
  std::vector<std::string> scopes_;
  std::string path_;
  bool trainable_;
  /// The options that this or a copy has been asked for.
  std::shared_ptr<std::set<std::string, std::less<>>> read_ =
      std::make_shared<std::set<std::string, std::less<>>>();
};

/// A row of the table.
struct LayerClass {
  std::string_view name;
  Function (*make)(const Layer&);
};

std::span<const LayerClass> activation_layers();
std::span<const LayerClass> core_layers();
std::span<const LayerClass> merge_layers();
std::span<const LayerClass> model_layers();
std::span<const LayerClass> norm_layers();
std::span<const LayerClass> recurrent_layers();
std::span<const LayerClass> spatial_layers();

/// The activation that Keras calls `name`.
Nonlinearity find_activation(std::string_view name, Importer::Author author);

}  // namespace reel::io::tfjs
