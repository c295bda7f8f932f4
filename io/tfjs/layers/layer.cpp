#include "layer.hpp"

#include <algorithm>

#include "keras3.hpp"

namespace reel::io::tfjs {

Importer::Importer(Definition& definition, Author written_by) : model(definition), author(written_by) {
  constexpr std::size_t none = std::string_view::npos;
  constexpr int most_extra_parts = 3;
  for (std::size_t i = 0; i < model.weights.size(); ++i) {
    const auto id = static_cast<WeightId>(i);
    const std::string_view path = split_index(model.weights[i].name).first;
    const std::size_t slash = path.rfind('/');
    if (slash == none) continue;
    const std::string_view name = path.substr(slash + 1);
    by_position |= path.starts_with("layers/") && path.substr(0, slash).ends_with("/vars");
    exact_.emplace(std::pair(path.substr(0, slash), name), id);
    std::string_view tail = path.substr(0, slash);
    for (int before = 0; before <= most_extra_parts; ++before, tail.remove_prefix(tail.find('/') + 1)) {
      std::string_view scope = tail;
      for (int after = 0; after <= most_extra_parts; ++after, scope = scope.substr(0, scope.rfind('/'))) {
        // What could mean two weights means neither.
        WeightId& meaning = loose_.emplace(std::pair(scope, name), id).first->second;
        if (meaning != id) meaning = WeightId::none;
      }
    }
  }
}

WeightId Importer::find_weight(std::string_view scope, std::string_view name) const {
  for (const auto* names : {&exact_, &loose_}) {
    if (const auto found = names->find({scope, name}); found != names->end()) return found->second;
  }
  return WeightId::none;
}

WeightId Importer::exact_weight(std::string_view scope, std::string_view name) const {
  const auto found = exact_.find({scope, name});
  return found != exact_.end() ? found->second : WeightId::none;
}

Layer::Layer(Importer& importer, const Field& description, bool trainable)
    : importer_(&importer),
      config_(description["config"]),
      type_(description["class_name"].text()),
      name_(description["name"].otherwise(config_["name"]).text("")),
      scopes_{name_},
      trainable_(trainable && config_["trainable"].flag(true)) {}

Layer Layer::inner(const Field& description, std::vector<std::string> scopes) const {
  Layer layer(*importer_, description, trainable_);
  layer.scopes_ = std::move(scopes);
  layer.path_ = path_;
  return layer;
}

Layer Layer::at(std::string_view attribute) const {
  Layer layer = *this;
  layer.path_.append(attribute).append("/");
  return layer;
}

Field Layer::operator[](std::string_view key) const {
  const Field option = config_[key];
  read_->emplace(option.name());
  return option;
}

void Layer::refuse_unread() const {
  if (!from_keras3()) return;
  for (const Field& option : config_.members()) {
    // A .keras file has a low-rank adapter merged into its weight.
    if (importer_->by_position && option.name().starts_with("lora_")) continue;
    if (option.present() && !option.is_false() && !read_->contains(option.name()) && !is_inert(option.name()))
      throw Unsupported{type_ + " with " + std::string(option.name())};
  }
}

Function Layer::build() const try {
  for (const std::span<const LayerClass> table :
       {core_layers(), spatial_layers(), activation_layers(), norm_layers(), merge_layers(),
        recurrent_layers(), model_layers()}) {
    const auto found = std::ranges::find(table, type_, &LayerClass::name);
    if (found == table.end()) continue;
    Function function = within(label(), [&] { return found->make(*this); });
    refuse_unread();
    if (!from_keras3() || passes_mask(type_)) return function;
    return [function](Call& call) {
      Tensors results = function(call);
      call.masks.clear();
      return results;
    };
  }
  throw Unsupported{type_};
} catch (const Unsupported& unsupported) {
  importer_->unsupported.insert(unsupported.what);
  return {};
}

int Layer::count(std::string_view key) const {
  const int value = (*this)[key].integer();
  if (value < 1) reject(key, " is ", value, "; expected at least 1");
  return value;
}

Dims Layer::sizes(std::string_view key, int rank, const Dims& fallback) const {
  const Dims values = fallback.empty() ? (*this)[key].dims() : (*this)[key].dims(fallback);
  if ((values.size() != 1 && values.size() != rank) || std::ranges::min(values) < 1)
    reject(key, " is ", values, "; expected ", rank, " positive integers");
  return values.size() == 1 ? Dims::filled(rank, values[0]) : values;
}

Nonlinearity Layer::activation(std::string_view key, std::string_view fallback) const {
  const Field option = (*this)[key];
  if (option.is_null()) return {};
  // Keras 3 may describe a function as an object.
  const Field name = !option.is_object()          ? option
                     : option["config"].is_text() ? option["config"]
                                                  : option["class_name"];
  return find_activation(name.text(fallback), importer_->author);
}

Padding Layer::padding() const {
  return choose<Padding>("padding", (*this)["padding"].text("valid"),
                         {{"valid", Padding::valid()}, {"same", Padding::same()}});
}

DataFormat Layer::format() const {
  return choose<DataFormat>(
      "data_format", (*this)["data_format"].text("channels_last"),
      {{"channels_last", DataFormat::channels_last}, {"channels_first", DataFormat::channels_first}});
}

void Layer::refuse_flag(std::string_view key) const {
  if ((*this)[key].flag()) throw Unsupported{type_ + " with " + std::string(key)};
}

WeightId Layer::find(std::string_view name) const {
  if (!importer_->by_position) {
    for (const std::string& scope : scopes_) {
      if (const WeightId id = importer_->find_weight(scope, name); id != WeightId::none) return id;
    }
  }
  // From a .keras file, the converter numbers a layer's weights in the order in which Keras makes them. Its
  // older versions put the numbers under the layer's name.
  const auto numbered = [&](int position) {
    return importer_->by_position ? importer_->exact_weight(path_ + "vars", std::to_string(position))
                                  : importer_->find_weight(scopes_.front(), std::to_string(position));
  };
  int count = 0;
  while (count < 4 && numbered(count) != WeightId::none) ++count;
  if (name == "bias" || name == "moving_variance") return numbered(count - 1);
  if (name == "moving_mean") return numbered(count - 2);
  if (name == "beta") return numbered((*this)["scale"].flag(true) ? 1 : 0);
  return numbered(name == "pointwise_kernel" || name == "recurrent_kernel" || name == "variance" ? 1 : 0);
}

WeightId Layer::weight(std::string_view name, const std::optional<Shape>& shape) const {
  const WeightId id = find(name);
  if (id == WeightId::none) reject("the weights lack '", scopes_.front(), "/", name, "'");
  Weight& weight = importer_->model.weights[static_cast<std::size_t>(id)];
  if (weight.value.dtype() != DType::float32) reject("weight '", weight.name, "' is not float32");
  if (shape && !fits(weight.value.shape(), *shape))
    reject("weight '", weight.name, "' has shape ", weight.value.shape(), "; expected ", *shape);
  weight.role = trainable_ ? Role::trained : Role::frozen;
  return id;
}

WeightId Layer::weight_if(std::string_view key, std::string_view name,
                          const std::optional<Shape>& shape) const {
  return (*this)[key].flag(true) ? weight(name, shape) : WeightId::none;
}

WeightId Layer::statistic(std::string_view name) const {
  const WeightId id = weight(name);
  importer_->model.weights[static_cast<std::size_t>(id)].role = Role::buffer;
  return id;
}

}  // namespace reel::io::tfjs
