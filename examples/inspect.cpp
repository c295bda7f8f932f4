// Shows what is in a file of tensors, an ONNX model, an image or a table.

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <reel/io/onnx.hpp>
#include <reel/io/table.hpp>
#include <reel/io/tensor_file.hpp>
#include <reel/ops.hpp>

#include "csv_flags.hpp"

namespace {

namespace io = reel::io;
using reel::DType;

/// A tensor, or a column of a table.
struct Item {
  std::string name;
  /// In the file.
  std::string dtype;
  /// A complex element is its two parts, along a last axis.
  reel::Tensor values;
  std::vector<std::string> categories{};
  std::string unit{};

  bool is_complex() const { return dtype.starts_with("complex"); }
  bool is_integer() const { return dtype == "bool" || dtype.find("int") != std::string::npos; }
  reel::Shape shape() const { return values.shape().slice(0, values.rank() - (is_complex() ? 1 : 0)); }
};

struct Listing {
  std::vector<Item> items{};
  io::Metadata metadata{};
};

Listing read_tensors(const std::filesystem::path& path) {
  const io::Contents contents = io::load_contents(path);
  Listing listing{.metadata = contents.metadata};
  for (const auto& [name, x] : contents.tensors) {
    listing.items.push_back(
        {name, contents.stored_dtypes.at(name),
         reel::dtypes::complexes.contains(x.dtype()) ? reel::stack({real(x), imag(x)}, -1) : x});
  }
  return listing;
}

/// The weights, with the graph's inputs, outputs and values among the metadata.
Listing read_model(const std::filesystem::path& path) {
  const io::OnnxModel model = io::load_onnx(path);
  Listing listing{.metadata = model.metadata()};
  for (const auto& [name, x] : model.state())
    listing.items.push_back({name, std::string(to_string(x.dtype())), x});
  const auto list = [&](const std::string& key, const std::string& item) {
    std::string& text = listing.metadata[key];
    text += (text.empty() ? "" : ", ") + item;
  };
  for (const io::OnnxInput& input : model.inputs())
    list("inputs", input.name + (input.dtype ? " " + std::string(to_string(*input.dtype)) : "") +
                       (input.shape ? " " + to_string(*input.shape) : ""));
  for (const std::string& name : model.outputs()) list("outputs", name);
  for (const std::string& name : model.values()) list("values", name);
  return listing;
}

Listing read_table(const std::filesystem::path& path, const io::CsvOptions& options) {
  const io::Table table = io::load_csv(path, options);
  for (const std::string& note : table.notes) std::cerr << "note: " << note << '\n';
  Listing listing;
  for (const io::Column& column : table.columns) {
    listing.items.push_back({column.name, std::string(to_string(column.values.dtype())), column.values,
                             column.categories, column.unit});
  }
  return listing;
}

// Text has no mark that tells what it is.
bool is_table(const std::filesystem::path& path) {
  std::string lower = example::text_of(path);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  std::filesystem::path name = example::path_of(lower);
  if (name.extension() == ".gz") name = name.stem();
  constexpr std::array extensions{".csv", ".tsv", ".tab", ".txt", ".dat", ".data"};
  return std::ranges::find(extensions, name.extension()) != extensions.end();
}

/// Calls `f` with each value, a part at a time, so that a large tensor is not held twice.
template <class T, class F>
void for_each(const reel::Tensor& x, const F& f) {
  constexpr std::int64_t part = 1 << 16;
  const reel::Tensor flat = reshape(x, {x.size()});
  for (std::int64_t first = 0; first < x.size(); first += part) {
    for (const T value : slice(flat, {first}, {std::min(part, x.size() - first)}).to_vector<T>()) f(value);
  }
}

/// As a JSON string, which is also safe for a terminal.
std::string json_text(const std::string& text) {
  std::ostringstream out;
  out << std::hex << std::setfill('0') << '"';
  for (const unsigned char c : text) {
    if (c < ' ') {
      out << "\\u" << std::setw(4) << +c;
    } else {
      out << (c == '"' || c == '\\' ? "\\" : "") << c;
    }
  }
  return out.str() + '"';
}

std::string json_number(double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"";
  if (value == 0 && std::signbit(value)) return "-0.0";
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

void print_values(const Item& item) {
  std::int64_t count = 0;
  const auto print = [&](const std::string& text) {
    const bool opens = item.is_complex() && count % 2 == 0;
    std::cout << (count++ > 0 ? ", " : "") << (opens ? "[" : "") << text
              << (item.is_complex() && !opens ? "]" : "");
  };
  if (item.is_integer())
    return for_each<std::int64_t>(item.values, [&](auto x) { print(std::to_string(x)); });
  for_each<double>(item.values, [&](double x) { print(json_number(x)); });
}

void print_json(const Listing& listing) {
  std::cout << "{\"tensors\": {";
  for (const Item& item : listing.items) {
    std::cout << (&item == listing.items.data() ? "\n" : ",\n") << json_text(item.name)
              << ": {\"dtype\": " << json_text(item.dtype) << ", \"shape\": " << item.shape();
    if (!item.unit.empty()) std::cout << ", \"unit\": " << json_text(item.unit);
    for (const std::string& category : item.categories)
      std::cout << (&category == item.categories.data() ? ", \"categories\": [" : ", ")
                << json_text(category);
    std::cout << (item.categories.empty() ? "" : "]") << ", \"values\": [";
    print_values(item);
    std::cout << "]}";
  }
  std::cout << "\n}, \"metadata\": {";
  for (const auto& [key, value] : listing.metadata)
    std::cout << (key == listing.metadata.begin()->first ? "" : ", ") << json_text(key) << ": "
              << json_text(value);
  std::cout << "}}\n";
}

template <class T>
void print_range(const Item& item) {
  T lowest{};
  T highest{};
  std::int64_t known = 0;
  for_each<T>(item.values, [&](T x) {
    if (std::isnan(x) || (!item.categories.empty() && x < 0)) return;
    lowest = known == 0 ? x : std::min(lowest, x);
    highest = known++ == 0 ? x : std::max(highest, x);
  });
  if (!item.categories.empty()) {
    std::cout << "  " << item.categories.size() << " categories: " << json_text(item.categories[0]) << " to "
              << json_text(item.categories.back());
  } else if (known > 0) {
    std::cout << "  " << lowest << " to " << highest << (item.unit.empty() ? "" : " " + json_text(item.unit));
  }
  if (known < item.values.size())
    std::cout << "  (" << item.values.size() - known << (item.categories.empty() ? " NaN)" : " empty)");
}

void print_summary(const Listing& listing) {
  const auto name = [](const Item& item) { return json_text(item.name); };
  const auto shape = [](const Item& item) { return to_string(item.shape()); };
  // In characters, where the standard library would count bytes.
  const auto length = [](const std::string& text) {
    return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
  };
  std::ptrdiff_t name_width = 0;
  std::ptrdiff_t shape_width = 0;
  for (const Item& item : listing.items) {
    name_width = std::max(name_width, length(name(item)));
    shape_width = std::max(shape_width, length(shape(item)));
  }
  for (const Item& item : listing.items) {
    std::cout << name(item) << std::string(name_width - length(name(item)) + 2, ' ') << std::left
              << std::setw(9) << item.dtype << ' ' << std::setw(static_cast<int>(shape_width)) << shape(item);
    item.is_integer() ? print_range<std::int64_t>(item) : print_range<double>(item);
    std::cout << '\n';
  }
  if (listing.items.empty()) std::cout << "no tensors\n";
  for (const auto& [key, value] : listing.metadata)
    std::cout << "metadata " << json_text(key) << ": " << json_text(value) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  std::string file;
  bool json = false;
  example::CsvFlags csv;
  CLI::App app("Prints the names, dtypes, shapes and ranges in a file.");
  app.add_option("FILE", file, "safetensors, .npy, .npz, .onnx, IDX, PNG, JPEG, .csv or .tsv")->required();
  app.add_flag("--json", json, "Print all values, as JSON");
  for (const example::Flag& flag : csv.flags()) {
    bool* const* given = std::get_if<bool*>(&flag.value);
    (given ? app.add_flag(flag.name, **given, flag.help)
           : app.add_option(flag.name, *std::get<std::string*>(flag.value), flag.help))
        ->group("For tables");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  const std::filesystem::path path = example::path_of(file);
  const Listing listing = is_table(path)            ? read_table(path, csv.options())
                          : file.ends_with(".onnx") ? read_model(path)
                                                    : read_tensors(path);
  json ? print_json(listing) : print_summary(listing);
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
} catch (const std::exception& error) {
  std::cerr << "inspect: " << error.what() << '\n';
  return dynamic_cast<const CLI::Error*>(&error) != nullptr ? 2 : 1;
}
