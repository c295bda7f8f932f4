// Learns to predict one column of a CSV file from the others.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <reel/io/table.hpp>
#include <reel/reel.hpp>

#include "csv_flags.hpp"
#include "program.hpp"

namespace {

namespace io = reel::io;
namespace nn = reel::nn;
using reel::Tensor;
using Rows = std::vector<std::int64_t>;

struct Flags {
  std::filesystem::path file;
  std::string target;
  std::string ignore;
  int epochs = 200;
  example::CsvFlags csv;
};

/// A column's values, and their statistics over some rows. NaN is an empty cell.
struct Values {
  Values(const io::Column& column, const Rows& rows) : all(column.values.to_vector<double>()) {
    for (double& x : all) x = std::isfinite(x) && (x >= 0 || !column.is_categorical()) ? x : NAN;
    for (const std::int64_t row : rows) {
      if (!std::isnan(all[row])) ++counts[all[row]];
    }
    for (const auto& entry : counts) known += entry.second;
    for (const auto& [x, count] : counts) mean += x * count / known;
    for (const auto& [x, count] : counts) deviation += (x - mean) * (x - mean) * count / known;
    deviation = std::sqrt(deviation);
  }

  template <class F>
  Tensor map(const F& f) const {
    std::vector<decltype(f(0.))> result(all.size());
    std::ranges::transform(all, result.begin(), f);
    return reel::from_values(result, {all.size()}, {.device = reel::cpu()});
  }
  /// With mean 0 and deviation 1. An empty cell gets the mean.
  Tensor standardized() const {
    return map([&](double x) { return std::isnan(x) ? 0.F : static_cast<float>((x - mean) / deviation); });
  }

  std::vector<double> all;
  std::map<double, double> counts;
  double known = 0;
  double mean = 0;
  double deviation = 0;
};

// A number is one input, and so is each category that is not rare. One more says that the cell is empty.
Tensor make_inputs(const io::Table& table, const std::vector<const io::Column*>& left_out,
                   const Rows& train) {
  std::vector<Tensor> inputs;
  for (const io::Column& column : table.columns) {
    if (std::ranges::count(left_out, &column) > 0) continue;
    const Values values(column, train);
    const std::size_t before = inputs.size();
    if (!column.is_categorical() && values.counts.size() > 1) inputs.push_back(values.standardized());
    for (const auto& entry : values.counts) {
      if (column.is_categorical() && entry.second >= std::max(3., values.known / 200))
        inputs.push_back(values.map([&](double x) { return x == entry.first ? 1.F : 0.F; }));
    }
    if (inputs.size() == before) {
      std::cout << "column " << column.name << " is left out: it is constant, or hardly repeats a text\n";
    } else if (values.known < static_cast<double>(train.size())) {
      inputs.push_back(values.map([](double x) { return std::isnan(x) ? 1.F : 0.F; }));
    }
  }
  if (inputs.empty()) throw std::runtime_error("no other column has anything to learn from");
  return stack(inputs, 1);
}

void run(const Flags& flags) {
  if (flags.file.empty() || flags.target.empty())
    throw std::invalid_argument("give a FILE and --target COLUMN");
  const io::Table table = io::load_csv(flags.file, flags.csv.options());
  for (const std::string& note : table.notes) std::cout << "note: " << note << '\n';
  const io::Column& column = table.column(flags.target);
  std::vector left_out{&column};
  for (const std::string& name : example::items(flags.ignore)) left_out.push_back(&table.column(name));

  // Of the rows that have a target, 70% train, 10% say when to stop, and 20% are held out for the score.
  Rows rows = reel::random_permutation(table.rows(), {.device = reel::cpu()}).to_vector<std::int64_t>();
  const Values target(column, rows);
  std::erase_if(rows, [&](std::int64_t row) { return std::isnan(target.all[row]); });
  if (rows.size() < 10 || target.counts.size() < 2)
    throw std::runtime_error("column " + column.name + " needs 10 values or more, and not all the same");
  const auto part = [&](int from, int to) {
    return Rows(rows.begin() + std::ssize(rows) * from / 10, rows.begin() + std::ssize(rows) * to / 10);
  };
  const Rows train = part(0, 7);
  const Rows test = part(8, 10);

  // Texts are classes, and so are a few whole numbers.
  std::map<double, int> classes;
  for (const auto& entry : target.counts) classes.emplace(entry.first, std::ssize(classes));
  const bool whole =
      std::ranges::all_of(classes, [](const auto& entry) { return entry.first == std::floor(entry.first); });
  const bool repeats = 2 * classes.size() <= rows.size();
  const bool classify = repeats && (column.is_categorical() || (whole && classes.size() <= 10));
  if (column.is_categorical() && !repeats)
    throw std::runtime_error("column " + column.name +
                             " is text that hardly repeats, so it has no classes to learn");
  const Tensor x = make_inputs(table, left_out, train);
  const nn::Dataset data(x, classify ? target.map([&](double y) { return std::isnan(y) ? 0 : classes.at(y); })
                                     : expand_dims(target.standardized(), 1));
  std::cout << (classify ? "classification of " : "regression of ") << column.name << " from " << x.shape(1)
            << " inputs, on " << rows.size() << " of " << table.rows() << " rows\n";

  nn::Sequential model(nn::Linear(x.shape(1), 64), nn::Relu(), nn::Linear(64, 64), nn::Relu(),
                       nn::Linear(64, classify ? std::ssize(classes) : 1));
  nn::AdamW optimizer(model.parameters(), {.learning_rate = 3e-3});
  const nn::Criterion loss =
      classify ? nn::Criterion(nn::cross_entropy) : nn::Criterion(nn::mean_squared_error);
  nn::Batches batches(data.select(train), {.size = 64, .shuffle = true});
  nn::Batches validation(data.select(part(7, 8)), {.size = 1024});
  const nn::FitResult result = nn::fit(model, optimizer, batches, loss,
                                       {.epochs = flags.epochs,
                                        .validation = &validation,
                                        .callbacks = {nn::EarlyStopping({.patience = 20})}});
  std::cout << "trained for " << result.history.size() << " epochs\n" << std::setprecision(4);

  // Beside the score stands that of knowing nothing but the targets of the training rows.
  nn::Batches held_out(data.select(test), {.size = 1024});
  const Values seen(column, train);
  Values unseen(column, test);
  if (classify) {
    const double commonest =
        std::ranges::max_element(seen.counts, {}, [](const auto& entry) { return entry.second; })->first;
    std::cout << "held-out accuracy "
              << nn::evaluate(model, held_out, loss, {{"accuracy", nn::accuracy}}).at("accuracy")
              << ", against " << unseen.counts[commonest] / unseen.known << " for the commonest of "
              << classes.size() << " classes\n";
  } else {
    std::cout << "held-out RMSE "
              << std::sqrt(nn::evaluate(model, held_out, loss).at("loss")) * target.deviation << ", against "
              << std::hypot(unseen.deviation, unseen.mean - seen.mean) << " for the mean\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  std::vector<example::Flag> list{{"FILE", &flags.file, "A CSV or TSV file"},
                                  {"--target", &flags.target, "The column to predict"},
                                  {"--ignore", &flags.ignore, "Columns not to learn from, such as id,name"},
                                  {"--epochs", &flags.epochs, "The most passes over the training rows"}};
  std::ranges::copy(flags.csv.flags(), std::back_inserter(list));
  return example::run(argc, argv, "Fits a network to a table, and scores it on rows held out.", list,
                      [&] { run(flags); });
}
