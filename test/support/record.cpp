#include "record.hpp"

#include <map>
#include <stdexcept>
#include <utility>

namespace reel::test {
namespace {

struct Registration {
  std::string_view file;
  Aliases aliases;
  void (*fill)(Record&) = nullptr;
};

std::map<std::string, Registration>& registered() {
  static std::map<std::string, Registration> by_name;
  return by_name;
}

std::map<std::string_view, std::string_view>& families() {
  static std::map<std::string_view, std::string_view> by_file;
  return by_file;
}

}  // namespace

void Record::check(std::vector<Input> inputs, std::function<Tensor(Tensors)> op,
                   std::function<Array(Arrays)> reference, CaseOptions options) {
  cases.push_back({std::move(inputs), std::move(op), std::move(reference), options});
}

void Record::refuses(std::string fragment, std::function<Tensor()> call) {
  refusals.push_back({std::move(fragment), std::move(call)});
}

std::int64_t Record::pick(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random()) % (high - low + 1);
}

Shape Record::pick_shape(int rank, std::int64_t low, std::int64_t high) {
  Shape shape;
  while (shape.size() < rank) shape.push_back(pick(low, high));
  return shape;
}

Registrar::Registrar(const char* file, const char* name, const Aliases& aliases, void (*fill)(Record&)) {
  if (!registered().emplace(name, Registration{file, aliases, fill}).second)
    throw std::logic_error(std::string("two records are named ") + name);
}

FamilyRegistrar::FamilyRegistrar(const char* file, const char* title) {
  if (!families().emplace(file, title).second)
    throw std::logic_error(std::string("two families are in ") + file);
}

const std::vector<Record>& all_records() {
  static const std::vector<Record> records = [] {
    std::vector<Record> list;
    for (const auto& [name, entry] : registered())
      entry.fill(list.emplace_back(Record{name, entry.aliases, families()[entry.file]}));
    return list;
  }();
  return records;
}

}  // namespace reel::test
