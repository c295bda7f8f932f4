#include "record.hpp"

#include <map>
#include <stdexcept>
#include <utility>

namespace reel::test {
namespace {

std::map<std::string, void (*)(Record&)>& registered() {
  static std::map<std::string, void (*)(Record&)> fills;
  return fills;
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

Registrar::Registrar(const char* name, void (*fill)(Record&)) {
  if (!registered().emplace(name, fill).second)
    throw std::logic_error(std::string("two records are named ") + name);
}

const std::vector<Record>& all_records() {
  static const std::vector<Record> records = [] {
    std::vector<Record> list;
    for (const auto& [name, fill] : registered()) fill(list.emplace_back(Record{name}));
    return list;
  }();
  return records;
}

}  // namespace reel::test
