#include "json.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <nlohmann/json.hpp>

namespace reel::io::tfjs {
namespace {

using Kind = Json::Kind;

/// Builds a `Json` from the parser's events.
class Builder {
 public:
  Json finish() { return std::move(open_.front().items.front()); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(Json(Kind::number, std::to_string(value))); }
  bool number_float(double value, const std::string& /*in_the_locale*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool key(const std::string& value) { return add(value); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Kind::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const std::exception& error) {
    // Without the parser's code in front, and the token, of any length, at the end.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    reject("it is truncated, or not valid JSON: ", cause.substr(0, cause.find("; last read")).substr(0, 200));
  }

 private:
  bool add(Json value) {
    open_.back().items.push_back(std::move(value));
    return true;
  }
  bool open(Kind kind) {
    open_.emplace_back(kind);
    return true;
  }
  bool close() {
    Json value = std::move(open_.back());
    open_.pop_back();
    return add(std::move(value));
  }

  std::vector<Json> open_{Json(Kind::list)};
};

void write(const Json& json, std::string& out) {
  if (json.kind == Kind::list || json.kind == Kind::object) {
    const bool object = json.kind == Kind::object;
    out += object ? '{' : '[';
    for (std::size_t i = 0; i < json.items.size(); ++i) {
      if (i > 0) out += object && i % 2 == 1 ? ':' : ',';
      write(json.items[i], out);
    }
    out += object ? '}' : ']';
  } else if (json.kind == Kind::text) {
    out += nlohmann::json(json.text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  } else {
    out += json.kind == Kind::null ? "null" : json.text;
  }
}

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

Json::Json(double value) : kind(Kind::number) {
  if (!std::isfinite(value)) reject("JSON cannot hold the number ", value);
  std::array<char, 32> digits{};
  text.assign(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

Json::Json(const Dims& values) : kind(Kind::list), items(values.begin(), values.end()) {}

Json Json::list(std::vector<Json> items) {
  Json json(Kind::list);
  json.items = std::move(items);
  return json;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json(Kind::object);
  for (const auto& [key, value] : members) json.set(key, value);
  return json;
}

void Json::set(std::string_view key, Json value) {
  std::size_t i = 0;
  while (i < items.size() && !same_word(items[i].text, key)) i += 2;
  if (i == items.size()) items.resize(i + 2);
  items[i] = std::string(key);
  items[i + 1] = std::move(value);
}

Json parse_json(std::string_view text) {
  Builder builder;
  nlohmann::json::sax_parse(text, &builder);
  return builder.finish();
}

std::string to_string(const Json& json) {
  std::string text;
  write(json, text);
  return text;
}

Field Field::operator[](std::string_view key) const noexcept {
  for (std::size_t i = 0; is_object() && i < json_->items.size(); i += 2) {
    if (same_word(json_->items[i].text, key)) return {&json_->items[i + 1], json_->items[i].text};
  }
  return {nullptr, key};
}

Field Field::at(std::size_t index) const noexcept {
  return {is_list() && index < json_->items.size() ? &json_->items[index] : nullptr, name_};
}

std::vector<Field> Field::items() const {
  if (!present()) return {};
  if (!is_list()) refuse("a list");
  std::vector<Field> fields;
  fields.reserve(json_->items.size());
  for (const Json& item : json_->items) fields.emplace_back(&item, name_);
  return fields;
}

std::vector<Field> Field::members() const {
  if (!present()) return {};
  if (!is_object()) refuse("an object");
  std::vector<Field> fields;
  for (std::size_t i = 0; i < json_->items.size(); i += 2)
    fields.emplace_back(&json_->items[i + 1], json_->items[i].text);
  return fields;
}

double Field::number() const {
  if (!is_number() && !is_text()) refuse("a number");
  double value = 0;
  const char* end = json_->text.data() + json_->text.size();
  const std::from_chars_result result = std::from_chars(json_->text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) refuse("a number");
  return value;
}

int Field::integer() const {
  const double value = number();
  if (value != std::floor(value)) refuse("an integer");
  if (std::abs(value) > std::numeric_limits<int>::max()) refuse("an integer that does not overflow int32");
  return static_cast<int>(value);
}

bool Field::flag(bool fallback) const {
  if (!present()) return fallback;
  if (!is(Kind::flag) && !is_number()) refuse("true or false");
  return json_->text != "false" && json_->text != "0";
}

const std::string& Field::text() const {
  if (!is_text()) refuse("a string");
  return json_->text;
}

Dims Field::dims() const {
  if (!is_list()) return integer();
  if (json_->items.size() > max_rank)
    reject(name_, " has ", json_->items.size(), " entries, and a tensor can have at most ", max_rank,
           " axes");
  Dims values;
  for (const Field& item : items()) values.push_back(item.integer(-1));
  return values;
}

void Field::refuse(std::string_view expected) const {
  if (!present()) reject(name_, " is missing");
  const bool brief = !is_list() && !is_object() && json_->text.size() < 80;
  reject(name_, " must be ", expected, brief ? ", not " + to_string(*json_) : "");
}

}  // namespace reel::io::tfjs
