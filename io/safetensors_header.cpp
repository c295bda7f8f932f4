#include "safetensors_header.hpp"

#include <algorithm>
#include <array>
#include <istream>
#include <optional>
#include <streambuf>
#include <tuple>
#include <utility>

#include <nlohmann/json.hpp>

#include "reading.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

struct TypeName {
  std::string_view name;
  StoredType type;
};

/// Of those that become one dtype, the first is the one that is written.
constexpr auto type_names = std::to_array<TypeName>({
    {"BOOL", {DType::boolean}},
    {"U8", {DType::uint8}},
    {"I32", {DType::int32}},
    {"I64", {DType::int64}},
    {"F16", {DType::float16}},
    {"BF16", {DType::bfloat16}},
    {"F32", {DType::float32}},
    {"F64", {DType::float64}},
    {"C64", {DType::complex64}},
    {"I8", {DType::int32, Narrow::int8}},
    {"I16", {DType::int32, Narrow::int16}},
    {"U16", {DType::int32, Narrow::uint16}},
    {"U32", {DType::int64, Narrow::uint32}},
    {"U64", {DType::int64, Narrow::uint64}},
    {"F8_E4M3", {DType::float16, Narrow::float8_e4m3fn}},
    {"F8_E4M3FNUZ", {DType::float16, Narrow::float8_e4m3fnuz}},
    {"F8_E5M2", {DType::float16, Narrow::float8_e5m2}},
    {"F8_E5M2FNUZ", {DType::float16, Narrow::float8_e5m2fnuz}},
    {"F8_E8M0", {DType::bfloat16, Narrow::float8_e8m0fnu}},
});

/// A stretch of a file, as the parser reads it.
class FileStretch : public std::streambuf {
 public:
  FileStretch(const InputFile& file, std::uint64_t begin, std::uint64_t end)
      : file_(file), next_(begin), end_(end) {}

 private:
  int_type underflow() override {
    const std::size_t bytes = std::min<std::uint64_t>(piece_.size(), end_ - next_);
    if (bytes == 0) return traits_type::eof();
    file_.read(std::exchange(next_, next_ + bytes), piece_.data(), bytes);
    setg(piece_.data(), piece_.data(), piece_.data() + bytes);
    return traits_type::to_int_type(piece_[0]);
  }

  const InputFile& file_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::array<char, 1U << 14U> piece_{};
};

/// A list of sizes in a tensor's description.
struct SizeList {
  bool valid = false;
  std::int64_t count = 0;
  /// The first of them, as far as there is room.
  Dims first{};

  void add(std::int64_t size) {
    if (++count <= max_rank) first.push_back(size);
  }
};

/// What the header has said of one tensor so far.
struct Description {
  std::optional<std::string> dtype{};
  SizeList shape{};
  SizeList offsets{};
};

SafetensorsEntry checked_entry(const fs::path& path, std::string name, const Description& described) {
  const auto& [dtype, shape, offsets] = described;
  const std::string what = "tensor " + quote(name);
  if (!dtype) refuse(path, what, " has no valid dtype");
  const auto* known = std::ranges::find(type_names, *dtype, &TypeName::name);
  if (known == type_names.end())
    refuse(path, what, " has the dtype ", quote(*dtype), ", which Reel cannot read");
  if (!shape.valid) refuse(path, what, " has no valid shape");
  if (shape.count > max_rank)
    refuse(path, what, " has ", shape.count, " axes, and a tensor can have at most ", max_rank);
  if (!offsets.valid || offsets.count != 2 || offsets.first[0] > offsets.first[1])
    refuse(path, what, " has no valid data_offsets");

  SafetensorsEntry entry{std::move(name), known->type, shape.first,
                         static_cast<std::uint64_t>(offsets.first[0]),
                         static_cast<std::uint64_t>(offsets.first[1])};
  if (const std::uint64_t bytes = stored_bytes(path, what, entry.shape, entry.type);
      bytes != entry.end - entry.begin) {
    refuse(path, what, " of shape ", entry.shape, " takes ", bytes, " bytes, but its offsets span ",
           entry.end - entry.begin);
  }
  return entry;
}

/// Fills in a header from the parser's events.
class HeaderBuilder {
 public:
  HeaderBuilder(const fs::path& path, const Limits& limits, SafetensorsHeader& header)
      : path_(path), limits_(limits), header_(header) {}

  bool null() { return (depth_ == in_header && in_metadata()) || other(); }
  bool boolean(bool /*value*/) { return other(); }
  bool number_integer(std::int64_t /*negative*/) { return other(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return other(); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return other(); }

  bool number_unsigned(std::uint64_t value) {
    if (depth_ != in_member || sizes() == nullptr || !std::in_range<std::int64_t>(value)) return other();
    sizes()->add(static_cast<std::int64_t>(value));
    return true;
  }

  bool string(std::string& value) {
    if (depth_ != in_entry || (!in_metadata() && member_ != "dtype")) return other();
    (in_metadata() ? header_.metadata[member_] : described_.dtype.emplace()) = std::move(value);
    return true;
  }

  bool key(std::string& value) {
    if (depth_ <= in_entry) (depth_ == in_header ? name_ : member_) = std::move(value);
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    if (depth_ > in_header) other();
    check_depth(path_, ++depth_, limits_);
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    if (depth_ == in_entry && sizes() != nullptr) {
      *sizes() = {.valid = true};
    } else if (depth_ != in_header) {
      other();
    } else {
      // What is wrong is said at its end, unless it is nested too deeply before that.
      is_list_ = true;
    }
    check_depth(path_, ++depth_, limits_);
    return true;
  }

  bool end_object() {
    if (--depth_ != in_header) return true;
    if (is_list_) return other();
    if (!in_metadata())
      header_.entries.push_back(checked_entry(path_, std::move(name_), std::exchange(described_, {})));
    return true;
  }
  bool end_array() { return end_object(); }

  [[noreturn]] bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                                const std::exception& error) const {
    const std::string_view cause = error.what();
    refuse(path_,
           "its header is not valid JSON: ", cause.substr(0, cause.find("; last read")).substr(0, 200));
  }

 private:
  /// Depths: within the header, within one of its entries, and within a member of that.
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_member = 3;

  bool in_metadata() const { return name_ == metadata_key; }

  SizeList* sizes() {
    if (in_metadata()) return nullptr;
    return member_ == "shape" ? &described_.shape : member_ == "data_offsets" ? &described_.offsets : nullptr;
  }

  /// A value that the format has no use for at this place. Members that it does not name may hold any.
  bool other() {
    if (is_list_ && depth_ > in_header) return true;
    if (in_metadata()) refuse(path_, "its metadata is not a map of strings");
    if (depth_ == in_header) refuse(path_, "tensor ", quote(name_), " has no valid dtype");
    if (sizes() != nullptr) sizes()->valid = false;
    return true;
  }

  const fs::path& path_;
  const Limits& limits_;
  SafetensorsHeader& header_;
  int depth_ = 0;
  bool is_list_ = false;
  std::string name_;
  std::string member_;
  Description described_;
};

void check_names(const fs::path& path, std::deque<SafetensorsEntry>& entries) {
  std::ranges::sort(entries, {}, &SafetensorsEntry::name);
  // A repeated entry is harmless. One that differs would hide the other.
  const auto parts = [](const SafetensorsEntry& entry) {
    return std::tuple(entry.type.name(), entry.shape, entry.begin, entry.end);
  };
  const auto repeats =
      std::ranges::unique(entries, [&](const SafetensorsEntry& a, const SafetensorsEntry& b) {
        if (a.name == b.name && parts(a) != parts(b))
          refuse(path, "the file is corrupt: two tensors are named ", quote(a.name));
        return a.name == b.name;
      });
  entries.erase(repeats.begin(), repeats.end());
}

/// Sorts the entries as they lie in the file, whose data they must cover exactly. So they need no more memory
/// than the file's size allows.
void check_ranges(const fs::path& path, std::deque<SafetensorsEntry>& entries, std::uint64_t available) {
  std::ranges::sort(entries, {},
                    [](const SafetensorsEntry& entry) { return std::pair(entry.begin, entry.end); });
  const SafetensorsEntry* previous = nullptr;
  std::uint64_t covered = 0;
  for (const SafetensorsEntry& entry : entries) {
    if (entry.end > available) {
      refuse(path, "the file is truncated: tensor ", quote(entry.name), " ends at byte ", entry.end,
             " of the data, which has ", available);
    }
    if (entry.begin == entry.end) continue;
    if (previous != nullptr && entry.begin < previous->end)
      refuse(path, "tensors ", quote(previous->name), " and ", quote(entry.name), " overlap");
    previous = &entry;
    covered += entry.end - entry.begin;
  }
  if (covered < available)
    refuse(path, "the file is corrupt: ", available - covered, " bytes of its data belong to no tensor");
}

}  // namespace

SafetensorsHeader read_safetensors_header(const InputFile& file, const Limits& limits) {
  const fs::path& path = file.path();
  std::uint64_t length = 0;
  const std::string start = read_start(file, sizeof(length) + 1);
  if (!start.empty() && start.size() <= sizeof(length))
    refuse(path, "the file is truncated within its header");
  if (!start.ends_with('{')) refuse_format(file, "a safetensors file");
  file.read(0, &length, sizeof(length));
  if (length > file.size() - sizeof(length))
    refuse(path, "the file is truncated: its header takes ", std::to_string(length),
           " bytes, and the file has ", file.size());
  check_header_size(path, length, limits);

  SafetensorsHeader header{.entries = {}, .metadata = {}, .data_start = sizeof(length) + length};
  FileStretch stretch(file, sizeof(length), header.data_start);
  std::istream text(&stretch);
  HeaderBuilder builder(path, limits, header);
  nlohmann::json::sax_parse(text, &builder);
  check_names(path, header.entries);
  check_ranges(path, header.entries, file.size() - header.data_start);
  return header;
}

std::string_view safetensors_name(DType dtype) {
  const auto* type =
      std::ranges::find(type_names, dtype, [](const TypeName& known) { return known.type.dtype; });
  if (type == type_names.end()) detail::fail("save", "safetensors has no type for ", dtype);
  return type->name;
}

}  // namespace reel::io
