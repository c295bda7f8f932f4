#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include <reel/shape.hpp>

#include "../model/checks.hpp"

// JSON for the model's tables, which stay quick to compile without the parser's header.
namespace reel::io::tfjs {

/// Whether both are one word in some spelling: "channels_last", "channelsLast", "CHANNELS_LAST".
bool same_word(std::string_view a, std::string_view b) noexcept;

/// An object keeps the order of its members, so finding or adding one takes linear time.
using Json = nlohmann::ordered_json;

/// Rejects what is not JSON. The caller has checked the depth, since copying and writing a `Json` recurse.
Json parse_json(std::string_view text);

/// A place in a `Json`, which may be empty. Null counts as empty. Reading the wrong kind of value, or an
/// empty place without a fallback, is rejected under the member's name.
class Field {
 public:
  Field(const Json* json, std::string_view name) noexcept : json_(json), name_(name) {}

  std::string_view name() const noexcept { return name_; }
  bool present() const noexcept { return json_ != nullptr && !is_null(); }
  bool is_null() const noexcept;
  bool is_false() const noexcept;
  bool is_number() const noexcept;
  bool is_text() const noexcept;
  bool is_list() const noexcept;
  bool is_object() const noexcept;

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
