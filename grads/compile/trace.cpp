#include "trace.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include <reel/detail/draw_log.hpp>
#include <reel/detail/message.hpp>
#include <reel/no_grad.hpp>

#include "executable.hpp"

namespace reel::detail {
namespace {

/// Every stream must have come from the default generator, in turn, and have gone into a kernel.
void check_draws(const Graph& graph, std::span<const RandomStream> drawn) {
  const Generator& generator = default_generator();
  bool in_turn = generator.seed() == traced_stream_key && generator.draws() == drawn.size();
  for (std::size_t i = 0; i < drawn.size(); ++i)
    in_turn &= drawn[i].key == traced_stream_key && drawn[i].draw == i;
  if (!in_turn) {
    fail(compile_op,
         "the function seeds the default generator or draws from another, which a trace would freeze; "
         "assign a generator to default_generator() before the call");
  }
  std::set<std::uint64_t> used;
  for (const Graph::Call& call : graph.calls) {
    const RandomStream* stream = call.kernel.stream();
    if (stream != nullptr && stream->key == traced_stream_key) used.insert(stream->draw);
  }
  if (used.size() != drawn.size())
    fail(compile_op,
         "the function draws random numbers on the host, as `random_permutation` does, which a trace would "
         "freeze");
}

}  // namespace

TracedGraph trace_function(std::span<const Tensor> arguments,
                           const std::function<std::vector<Tensor>(std::span<const Tensor>)>& f,
                           std::int64_t max_calls) {
  std::vector<Tensor> stand_ins;
  std::vector<Tensor> defined;
  for (const Tensor& x : arguments) {
    if (x.defined())
      defined.push_back(storage::allocate(storage::backend(x), {x.shape(), x.dtype()}, compile_op));
    stand_ins.push_back(x.defined() ? defined.back() : Tensor());
  }
  Generator saved = std::exchange(default_generator(), Generator(traced_stream_key));
  const auto restore = [](const Generator* generator) { default_generator() = *generator; };
  const std::unique_ptr<Generator, decltype(restore)> restorer(&saved, restore);
  std::vector<RandomStream> drawn;
  const DrawLog log(drawn, DrawLog::Mode::note);
  const NoGrad no_grad;
  Graph graph = capture({.op = compile_op, .max_calls = max_calls}, defined, [&] { return f(stand_ins); });
  check_draws(graph, drawn);
  stand_ins.clear();
  for (const Tensor& x : defined) {
    if (TensorAccess::node(x).references > 1)
      fail(compile_op, "the function keeps an argument, ", x.dtype(), " ", x.shape(),
           ", other than in a Variable, which later calls would not");
  }
  return {std::move(graph), drawn.size()};
}

}  // namespace reel::detail
