#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/ops.hpp>

#include "program.hpp"

// The table of ops, and what its rows are written with.
namespace reel::io::onnx {

/// The newest opset of the default domain that the table knows.
inline constexpr std::int64_t newest_opset = 26;

/// A graph in an attribute.
struct Subgraph {
  Values operator()(const Call& call, Values arguments) const;

  std::shared_ptr<const Program> program;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  /// Its own part of `Call::captured`.
  std::size_t first_capture = 0;
  std::size_t captures = 0;
};

/// Integers that older opsets have in an attribute, and newer ones in an input.
struct IntegerList {
  /// Empty if there is neither.
  Integers operator()(const Call& call) const { return call.has(input) ? call.integers(input) : attribute; }

  Integers attribute;
  std::size_t input;
};

using Attributes = std::map<std::string_view, Message>;

/// A node, as the maker of its function sees it. An attribute that the maker does not ask for is refused.
class Node {
 public:
  bool has(std::string_view name) const { return attributes.contains(name); }
  /// Without a fallback it must be there.
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  /// An integer that is an axis, or a count that sizes are multiplied by.
  int small(std::string_view name, std::optional<int> fallback = {}) const;
  double real(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback = {}) const;
  /// Empty if it is not there.
  Integers integers(std::string_view name) const {
    return find(name, AttributeProto::ints).integers(AttributeProto::ints);
  }
  std::vector<float> reals(std::string_view name) const {
    return find(name, AttributeProto::floats).reals(AttributeProto::floats);
  }
  std::vector<std::string_view> texts(std::string_view name) const {
    return find(name, AttributeProto::strings).texts(AttributeProto::strings);
  }
  IntegerList list(std::string_view name, std::size_t input) const { return {integers(name), input}; }
  /// `fallback` may be `undefined`.
  Type type(std::string_view name, Type fallback) const {
    return has(name) ? supported_type(integer(name)) : fallback;
  }
  /// The position of a tensor among the constants.
  std::size_t constant(std::string_view name) const;
  Subgraph graph(std::string_view name) const;

  /// What a text stands for. By default the first meaning.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> meanings) const {
    const std::string_view word = text(name, meanings.begin()->first);
    for (const auto& [known, meaning] : meanings) {
      if (word == known) return meaning;
    }
    unsupported(detail::join({name, " = ", word}));
  }
  /// Refuses an integer attribute that is there with another value.
  void require(std::string_view name, std::int64_t value) const;
  /// Accepts attributes that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names) const { read_.insert(names); }
  [[noreturn]] void unsupported(std::string_view with) const {
    throw Unsupported{detail::join({op, " with ", with})};
  }
  std::vector<std::string_view> unread() const;

  bool wants(std::size_t output) const { return output < outputs.size() && !outputs[output].empty(); }

  std::string_view op;
  /// That of its domain.
  std::int64_t opset = 0;
  /// The program that wrote the model.
  std::string_view producer;
  Attributes attributes;
  std::size_t inputs = 0;
  std::vector<std::string_view> outputs;
  std::function<Subgraph(const Message&)> compile;
  /// Those of its row, unless the maker changes them.
  mutable Traits traits = plain;

 private:
  /// Empty if it is not there.
  Message find(std::string_view name, Tag field, bool required = false) const;

  mutable std::set<std::string_view> read_;
};

/// A row of the table.
struct Op {
  /// With its domain and a dot in front, unless that is the default one.
  std::string_view name;
  /// A letter for each input, or for any number of them if a `*` follows. Those after a `?` may be absent.
  ///
  ///     x  a tensor                                  w  a weight: learned, if it is constant
  ///     v  a tensor that is learned, if it is a      b  a weight that is broadcast, as x and v are
  ///        constant of several elements              s  a statistic, which is never learned
  ///     c  a condition                               f  fixed: what it is computed from is not learned
  ///     i  indices, for `Call::indices`              h  read on the host: a shape, an axis, a count
  ///     m  only measured: no element is used         q  any value, a sequence too, as it is
  std::string_view inputs;
  Traits traits;
  Function (*make)(const Node&);
};

/// The maker of a row without attributes: its results, from the call `c`.
#define REEL_ONNX(...) [](const Node&) -> Function { return [](Call& c) -> Values { return {__VA_ARGS__}; }; }
/// The same after a parenthesized list of captures, which read the attributes of the node `n`.
#define REEL_ONNX_WITH(captures, ...)                                              \
  [](const Node& n) -> Function {                                                  \
    return [REEL_ONNX_LIST captures](Call& c) -> Values { return {__VA_ARGS__}; }; \
  }
#define REEL_ONNX_LIST(...) __VA_ARGS__

std::span<const Op> array_ops();
std::span<const Op> attention_ops();
std::span<const Op> control_ops();
std::span<const Op> image_ops();
std::span<const Op> index_ops();
std::span<const Op> math_ops();
std::span<const Op> norm_ops();
std::span<const Op> quantize_ops();
std::span<const Op> recurrent_ops();
std::span<const Op> reduce_ops();
std::span<const Op> signal_ops();
std::span<const Op> window_ops();

/// All rows, by name.
std::map<std::string_view, const Op*> all_ops();

/// `Op::inputs` with one letter for each of the inputs `names`. Rejects those that the letters do not allow.
std::string letters_for(const Node& node, std::string_view letters,
                        const std::vector<std::string_view>& names);

/// The position among the constants of a skeleton's `TensorProto`.
std::size_t position_of(const Message& tensor);

/// `0, 1, ...` as int32 along `axis` of a shape of `rank` whose other sizes are 1.
Tensor count_along(std::int64_t count, int axis, int rank);
/// A vector as such a tensor.
Tensor laid_along(const Tensor& vector, int axis, int rank);
/// The part of `x` that `range` picks along `axis`.
Tensor part_along(const Tensor& x, int axis, const Range& range);

}  // namespace reel::io::onnx
