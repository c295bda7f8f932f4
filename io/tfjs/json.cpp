#include "json.hpp"

#include <cmath>
#include <limits>

#include <nlohmann/json.hpp>

#include "../text.hpp"

namespace reel::io::tfjs {
namespace {

/// Builds a `Json` from the parser's events, in linear time. `Json::parse` would search an object for each
/// new key, and copy all that is in it whenever it grows.
class Builder {
 public:
  Json finish() { return std::move(open_.front().front()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*in_the_locale*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool key(const std::string& value) { return add(value); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool start_array(std::size_t /*size*/) { return open(); }
  bool end_array() { return add(close()); }
  bool end_object() {
    Json::array_t items = close();
    Json::object_t members;
    members.reserve(items.size() / 2);
    for (std::size_t i = 0; i < items.size(); i += 2)
      members.emplace_back(items[i].get<std::string>(), std::move(items[i + 1]));
    return add(std::move(members));
  }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const std::exception& error) {
    // Without the parser's code in front, and the token, of any length, at the end.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    reject("it is truncated, or not valid JSON: ", cause.substr(0, cause.find("; last read")).substr(0, 200));
  }

 private:
  bool add(Json value) {
    open_.back().push_back(std::move(value));
    return true;
  }
  bool open() {
    open_.emplace_back();
    return true;
  }
  Json::array_t close() {
    Json::array_t items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  /// The items of each open list, or the keys and values of an open object in turn. The first holds the
  /// document.
  std::vector<Json::array_t> open_ = std::vector<Json::array_t>(1);
};

}  // namespace

bool same_word(std::string_view a, std::string_view b) noexcept {
  const auto next = [](std::string_view& word) {
    while (word.starts_with('_')) word.remove_prefix(1);
    if (word.empty()) return -1;
    const int letter = static_cast<unsigned char>(word.front());
    word.remove_prefix(1);
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  for (;;) {
    const int letter = next(a);
    if (letter != next(b)) return false;
    if (letter < 0) return true;
  }
}

Json parse_json(std::string_view text) {
  Builder builder;
  nlohmann::json::sax_parse(text, &builder);
  return builder.finish();
}

bool Field::is_null() const noexcept { return json_ != nullptr && json_->is_null(); }
bool Field::is_false() const noexcept { return json_ != nullptr && *json_ == false; }
bool Field::is_number() const noexcept { return json_ != nullptr && json_->is_number(); }
bool Field::is_text() const noexcept { return json_ != nullptr && json_->is_string(); }
bool Field::is_list() const noexcept { return json_ != nullptr && json_->is_array(); }
bool Field::is_object() const noexcept { return json_ != nullptr && json_->is_object(); }

Field Field::operator[](std::string_view key) const noexcept {
  if (!is_object()) return {nullptr, key};
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (same_word(name, key)) return {&value, name};
  }
  return {nullptr, key};
}

Field Field::at(std::size_t index) const noexcept {
  return {is_list() && index < json_->size() ? &(*json_)[index] : nullptr, name_};
}

std::vector<Field> Field::items() const {
  if (!present()) return {};
  if (!is_list()) refuse("a list");
  std::vector<Field> fields;
  fields.reserve(json_->size());
  for (const Json& item : *json_) fields.emplace_back(&item, name_);
  return fields;
}

std::vector<Field> Field::members() const {
  if (!present()) return {};
  if (!is_object()) refuse("an object");
  std::vector<Field> fields;
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) fields.emplace_back(&value, name);
  return fields;
}

double Field::number() const {
  if (is_number()) return json_->get<double>();
  const std::optional<double> value = is_text() ? parse_double(text()) : std::nullopt;
  if (!value) refuse("a number");
  return *value;
}

int Field::integer() const {
  const double value = number();
  if (value != std::floor(value)) refuse("an integer");
  if (std::abs(value) > std::numeric_limits<int>::max()) refuse("an integer that does not overflow int32");
  return static_cast<int>(value);
}

bool Field::flag(bool fallback) const {
  if (!present()) return fallback;
  if (is_number()) return number() != 0;
  if (!json_->is_boolean()) refuse("true or false");
  return json_->get<bool>();
}

const std::string& Field::text() const {
  if (!is_text()) refuse("a string");
  return json_->get_ref<const std::string&>();
}

Dims Field::dims() const {
  if (!is_list()) return integer();
  if (json_->size() > max_rank)
    reject(name_, " has ", json_->size(), " entries, and a tensor can have at most ", max_rank, " axes");
  Dims values;
  for (const Field& item : items()) values.push_back(item.integer(-1));
  return values;
}

void Field::refuse(std::string_view expected) const {
  if (!present()) reject(name_, " is missing");
  const bool brief = is_text() ? text().size() < 80 : json_->is_primitive();
  reject(name_, " must be ", expected, brief ? ", not " + json_->dump() : "");
}

}  // namespace reel::io::tfjs
