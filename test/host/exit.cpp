// Static variables that were constructed before Reel was first used, and so are destroyed after whatever it
// or a driver has set up. The arguments are the device, and what is still there when main ends:
//
//     nothing   no tensor
//     model     a tensor, a variable, a model and its optimizer
//     work      those, and work that nobody has waited for
//
// A static destructor then trains on the CPU, and is refused by Vulkan.

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include <reel/default_device.hpp>
#include <reel/nn.hpp>
#include <reel/open_device.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>

#include "support/expect.hpp"
#include "support/skipping.hpp"
#include "trainee.hpp"

namespace reel::test {
namespace {

Tensor static_tensor;
Variable static_variable;
std::unique_ptr<Trainee> static_trainee;

void start_training(const Device& device) {
  const DeviceScope scope(device);
  static_tensor = ones({300, 300});
  static_variable = Variable(static_tensor * 2);
  static_trainee = std::make_unique<Trainee>(nn::Sequential(nn::Linear(300, 4)), random_normal({300, 300}),
                                             nn::update_rule(nn::AdamOptions{}));
}

void require_at_exit(const std::string& problem) {
  if (problem.empty()) return;
  std::fprintf(stderr, "%s\n", problem.c_str());
  std::_Exit(1);
}

struct LastUser {
  bool used_vulkan = false;

  ~LastUser() {
    if (used_vulkan) {
      const auto refused = [](const auto& f) {
        require_at_exit(refusal_problem<DeviceLost>("is exiting", f));
      };
      refused([] { return ones({}, {.device = open_device("vulkan:0")}); });
      if (static_trainee) {
        refused([] { return static_trainee->step(); });
        refused([] { return static_tensor.to(cpu()); });
        return;
      }
    }
    if (!static_trainee) start_training(cpu());
    const float loss = static_trainee->step();
    if (!(static_trainee->step() < loss)) require_at_exit("the loss has not fallen");
    // A new tensor has to be on the very device of the old ones.
    require_at_exit(difference(sum(static_variable + ones({})), tensor(3.F * 300 * 300)));
  }
} last_user;

}  // namespace
}  // namespace reel::test

int main(int argc, char** argv) {
  using namespace reel;
  if (argc != 3) return 2;
  const std::string_view name = argv[1];
  const std::string_view left = argv[2];
  if (name == "vulkan" && test::skips_vulkan()) return test::skipped_status;
  test::last_user.used_vulkan = name == "vulkan";
  test::start_training(open_device(name));
  if (left != "work") test::static_trainee->step();
  for (int i = 0; left == "work" && i < 50; ++i) test::static_tensor = cos(test::static_tensor - 1);
  if (left != "nothing") return 0;
  test::static_trainee.reset();
  test::static_variable = {};
  test::static_tensor = {};
}
