#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/message.hpp>
#include <reel/shape.hpp>

// JSON for the model's tables, which stay quick to compile without the parser's header.
namespace reel::io::tfjs {

/// Throws an `InvalidArgument` of the pieces. Callers further up add the layer or node, and the file.
template <class... Pieces>
[[noreturn]] void reject(const Pieces&... pieces) {
  throw InvalidArgument(detail::join({detail::Piece(pieces)...}));
}

/// Calls `f`, and puts `label` in front of what it rejects.
template <class F>
decltype(auto) within(std::string_view label, const F& f) {
  try {
    return f();
  } catch (const InvalidArgument& error) {
    reject(label, ": ", error.what());
  }
}

/// Whether both are one word in some spelling: "channels_last", "channelsLast", "CHANNELS_LAST".
bool same_word(std::string_view a, std::string_view b) noexcept;

/// A JSON value. An object keeps the order of its members.
struct Json {
  enum class Kind : std::uint8_t { null, flag, number, text, list, object };

  Json() = default;
  explicit Json(Kind of, std::string spelled = {}) : kind(of), text(std::move(spelled)) {}
  Json(bool value) : Json(Kind::flag, value ? "true" : "false") {}
  Json(const char* value) : Json(Kind::text, value) {}
  Json(std::string value) : Json(Kind::text, std::move(value)) {}
  Json(double value);
  Json(std::int64_t value) : Json(Kind::number, std::to_string(value)) {}
  Json(int value) : Json(std::int64_t{value}) {}
  Json(const Dims& values);

  static Json list(std::vector<Json> items = {});
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);
  /// Adds a member to an object, or replaces it.
  void set(std::string_view key, Json value);

  Kind kind = Kind::null;
  /// A string's contents, or how a number or a flag is written.
  std::string text;
  /// A list's items, or an object's keys and values in turn.
  std::vector<Json> items;
};

/// Rejects what is not JSON. The caller has checked the depth.
Json parse_json(std::string_view text);
std::string to_string(const Json& json);

/// A place in a `Json`, which may be empty. Null counts as empty. Reading the wrong kind of value, or an
/// empty place without a fallback, is rejected under the member's name.
class Field {
 public:
  Field(const Json* json, std::string_view name) noexcept : json_(json), name_(name) {}

  std::string_view name() const noexcept { return name_; }
  bool present() const noexcept { return json_ != nullptr && !is_null(); }
  bool is_null() const noexcept { return is(Json::Kind::null); }
  bool is_number() const noexcept { return is(Json::Kind::number); }
  bool is_text() const noexcept { return is(Json::Kind::text); }
  bool is_list() const noexcept { return is(Json::Kind::list); }
  bool is_object() const noexcept { return is(Json::Kind::object); }

  /// The member whose key is the `same_word`; empty unless this is an object that has it.
  Field operator[](std::string_view key) const noexcept;
  /// An item; empty unless this is a list that has it.
  Field at(std::size_t index) const noexcept;
  /// The same place under another name.
  Field named(std::string_view other) const noexcept { return {json_, other}; }
  /// This if it is present, else `other`.
  Field otherwise(const Field& other) const noexcept { return present() ? *this : other; }
  /// The items of a list; none if empty.
  std::vector<Field> items() const;
  /// The members of an object, named by their keys; none if empty.
  std::vector<Field> members() const;

  /// TensorFlow writes integers and infinities as strings, so those count.
  double number() const;
  double number(double fallback) const { return present() ? number() : fallback; }
  /// Within the range of int32, so that sums and products of two cannot overflow.
  int integer() const;
  int integer(int fallback) const { return present() ? integer() : fallback; }
  bool flag(bool fallback = false) const;
  const std::string& text() const;
  std::string text(std::string_view fallback) const { return present() ? text() : std::string(fallback); }
  /// A list of integers, or one. Null in a list is -1.
  Dims dims() const;
  Dims dims(const Dims& fallback) const { return present() ? dims() : fallback; }

 private:
  bool is(Json::Kind kind) const noexcept { return json_ != nullptr && json_->kind == kind; }
  [[noreturn]] void refuse(std::string_view expected) const;

  const Json* json_;
  std::string_view name_;
};

/// What `word`, the value of `option`, stands for.
template <class T>
T choose(std::string_view option, std::string_view word,
         std::initializer_list<std::pair<std::string_view, T>> meanings) {
  for (const auto& [known, meaning] : meanings) {
    if (same_word(word, known)) return meaning;
  }
  reject(option, " cannot be '", word, "'");
}

}  // namespace reel::io::tfjs
