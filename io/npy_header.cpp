#include "npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "text.hpp"

namespace reel::io {
namespace {

struct TypeCode {
  std::string_view code;
  StoredType type;
};

/// Of those that become one dtype, the first is the one that is written.
constexpr auto type_codes = std::to_array<TypeCode>({
    {"b1", {DType::boolean}},
    {"u1", {DType::uint8}},
    {"i4", {DType::int32}},
    {"i8", {DType::int64}},
    {"f2", {DType::float16}},
    {"f4", {DType::float32}},
    {"f8", {DType::float64}},
    {"c8", {DType::complex64}},
    {"c16", {DType::complex128}},
    {"i1", {DType::int32, Narrow::int8}},
    {"i2", {DType::int32, Narrow::int16}},
    {"u2", {DType::int32, Narrow::uint16}},
    {"u4", {DType::int64, Narrow::uint32}},
    {"u8", {DType::int64, Narrow::uint64}},
});

class Parser {
 public:
  Parser(const std::filesystem::path& path, std::string_view what, std::string_view text)
      : path_(path), what_(what), rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    list("}", [&] {
      const std::string_view key = string();
      if (!keys.insert(key).second) malformed("each key once");
      expect(":");
      if (key == "descr") {
        descr();
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
      } else if (key == "shape") {
        expect("(");
        list(")", [&] { size(); });
      } else {
        malformed("no key " + quote(key));
      }
    });
    if (keys.size() != 3) malformed("descr, fortran_order and shape");
    return header_;
  }

 private:
  [[noreturn]] void malformed(std::string_view expected) const {
    refuse(path_, what_, " has a corrupt header: expected ", expected, " at ", quote(rest_.substr(0, 20)));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }

  template <class F>
  void list(std::string_view close, const F& item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const std::size_t end = accept("'")    ? rest_.find('\'')
                            : accept("\"") ? rest_.find('"')
                                           : std::string::npos;
    if (end == std::string::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void size() {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) malformed("a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 marks long integers.
    if (header_.shape.size() == max_rank) refuse(path_, what_, " has more than ", max_rank, " axes");
    header_.shape.push_back(value);
  }

  void descr() {
    if (accept("[")) refuse(path_, what_, " holds records; save each of their fields as an array");
    const std::string_view name = string();
    header_.big_endian = name.starts_with('>');
    const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O'))
      refuse(path_, what_, " holds pickled Python objects, which could run any code");
    const auto* known = std::ranges::find(type_codes, code, &TypeCode::code);
    if (known == type_codes.end()) {
      const char* kind = code.find_first_of("US") == 0   ? " (text)"
                         : code.find_first_of("Mm") == 0 ? " (times)"
                                                         : "";
      refuse(path_, what_, " has the dtype ", quote(name), kind, ", which no tensor can hold");
    }
    header_.type = known->type;
  }

  const std::filesystem::path& path_;
  std::string_view what_;
  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(const std::filesystem::path& path, std::string_view what, std::string_view text) {
  return Parser(path, what, text).parse();
}

std::string format_npy_header(DType dtype, const Shape& shape) {
  const auto* known =
      std::ranges::find(type_codes, dtype, [](const TypeCode& code) { return code.type.dtype; });
  if (known == type_codes.end()) detail::fail("save", "the .npy format has no type for ", dtype);
  std::string sizes;
  for (const std::int64_t size : shape) detail::add_to_list(sizes, std::to_string(size));
  return detail::join({"{'descr': '", size_of(dtype) == 1 ? "|" : "<", known->code,
                       "', 'fortran_order': False, 'shape': (", sizes, shape.size() == 1 ? ",), }" : "), }"});
}

}  // namespace reel::io
