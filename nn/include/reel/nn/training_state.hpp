#pragma once

#include <vector>

#include <reel/named_tensors.hpp>

namespace reel::nn {

class Batches;
class ModuleBase;
class Optimizer;

/// What a run of training consists of, besides the thread's default generator. Any of it may be left out.
struct TrainingParts {
  /// Its parameters and buffers.
  ModuleBase* model = nullptr;
  /// Their steps, and what they remember.
  std::vector<Optimizer*> optimizers{};
  /// Their seed and place.
  Batches* batches = nullptr;
  /// Whatever else the program must remember. Loading replaces it.
  NamedTensors* extra = nullptr;
};

/// All that the rest of the run depends on. What an optimizer remembers is filed under the model's names for
/// its variables. It copies no tensor, and later steps do not change it.
REEL_API NamedTensors training_state(const TrainingParts& parts);

/// Puts the parts, and the thread's default generator, back as they were. Entries for parts that are left out
/// are ignored. If the state does not fit, it throws, and nothing has changed.
REEL_API void load_training_state(const TrainingParts& parts, const NamedTensors& state);

}  // namespace reel::nn
