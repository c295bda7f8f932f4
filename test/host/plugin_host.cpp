// A host that knows nothing of Reel, and loads plug-ins that use it.
//
//     reload PLUGIN [REEL]     loads and unloads it 100 times, while the library REEL stays loaded
//     vulkan PLUGIN            the same on Vulkan, a few times
//     local|global ONE OTHER   runs two at once, loaded with RTLD_LOCAL or RTLD_GLOBAL
//     exit PLUGIN DEVICE       ends with it loaded and at work

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "../support/system.hpp"
#include "plugin.hpp"
#include "process.hpp"

namespace {

constexpr int workers = 2;

#if defined(_WIN32)
constexpr bool closes_vulkan_while_unloading = false;
#else
constexpr bool closes_vulkan_while_unloading = true;
#endif

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

class Library {
 public:
  explicit Library(const std::string& path, bool global = false) : handle_(open_library(path, global)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { close_library(handle_); }

  void start(const char* device, int factor) const {
    call<decltype(plugin_start)>("plugin_start", device, factor);
  }

  float step() const {
    float loss = 0;
    call<decltype(plugin_step)>("plugin_step", &loss);
    return loss;
  }

  void stop() const { call<decltype(plugin_stop)>("plugin_stop"); }

 private:
  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const char* reason = reinterpret_cast<Function*>(find_symbol(handle_, name))(arguments...))
      throw std::runtime_error(reason);
  }

  void* handle_;
};

/// One, unless the program runs in an emulator.
const std::ptrdiff_t own_threads = count_threads();

/// A thread that has been joined stays listed until the kernel has cleared it away.
void require_threads(std::ptrdiff_t count) {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (count_threads() > count && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
  require(count_threads() == count, std::to_string(count_threads() - count) + " threads are left");
}

/// Whatever the plug-in needs and the host does not hold has to go with it.
void reload(const std::string& plugin, const char* device, int times, bool reel_stays) {
  const std::string file = std::filesystem::path(plugin).filename().string();
  const auto cycle = [&](std::ptrdiff_t least_threads) {
    const Library library(plugin);
    library.start(device, 2);
    library.step();
    std::async(std::launch::async, [&] { library.step(); }).get();
    require(is_loaded(file), "the plug-in is not in the map");
    const bool on_cpu = device == std::string("cpu");
    // Wine does not list the threads of Linux's Vulkan driver.
    if (on_cpu || !reel::test::on_windows)
      require(count_threads() >= least_threads, "the plug-in has started no thread");
    if (!on_cpu && !closes_vulkan_while_unloading) library.stop();
  };
  const std::ptrdiff_t idle_threads = own_threads + (reel_stays ? workers : 0);
  std::uint64_t settled = 0;
  for (int i = 0; i < times; ++i) {
    cycle(idle_threads + (reel_stays ? 0 : 1));
    require(!is_loaded(file), "the plug-in is still mapped");
    require(reel_stays || !(is_loaded("libreel.so") || is_loaded("libreel-1")), "Reel is still mapped");
    require(!is_loaded("libvulkan.so") && !is_loaded("vulkan-1"), "Vulkan is still open");
    require_threads(idle_threads);
    if (i == times / 10) settled = bytes_in_use();
  }
  const auto growth = static_cast<std::int64_t>(bytes_in_use() - settled);
  std::cout << "memory grew by " << growth << " bytes\n";
  // Blocks vary a little with where they are cut, but one that leaks each time takes 32 bytes or more. Vulkan
  // drivers leave memory of their own behind.
  require(growth < 16 * times || device != std::string("cpu"), "memory is left behind");
}

void run_side_by_side(const std::string& first_plugin, const std::string& second_plugin, bool global) {
  const auto alone = [](const std::string& plugin, int factor) {
    const Library library(plugin);
    library.start("cpu", factor);
    return std::array{library.step(), library.step(), library.step()};
  };
  const std::array first_losses = alone(first_plugin, 2);
  const std::array second_losses = alone(second_plugin, 3);
  require(first_losses != second_losses, "the two cannot be told apart");

  auto first = std::make_unique<Library>(first_plugin, global);
  const Library second(second_plugin, global);
  first->start("cpu", 2);
  second.start("cpu", 3);
  for (std::size_t i = 0; i < 2; ++i) {
    require(first->step() == first_losses[i], "the first trains otherwise than alone");
    require(second.step() == second_losses[i], "the second trains otherwise than alone");
  }
  first.reset();
  require(second.step() == second_losses[2], "the second misses the first");
}

bool has_vulkan(const std::string& plugin) {
  try {
    const Library library(plugin);
    library.start("vulkan", 2);
    library.stop();
    return true;
  } catch (const std::runtime_error&) {
    const char* setting = std::getenv("REEL_TEST_VULKAN");
    if (setting != nullptr && setting == std::string("require")) throw;
    return false;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& mode = arguments.at(0);
  const std::string& plugin = arguments.at(1);
  reel::test::set_environment("REEL_THREADS", std::to_string(workers + 1).c_str());
  if (mode == "reload") {
    const auto reel = arguments.size() > 2 ? std::make_unique<Library>(arguments[2]) : nullptr;
    reload(plugin, "cpu", 100, reel != nullptr);
  } else if (mode == "vulkan") {
    if (!has_vulkan(plugin)) return 77;
    reload(plugin, "vulkan", 3, false);
  } else if (mode == "exit") {
    if (arguments.at(2) == "vulkan" && !has_vulkan(plugin)) return 77;
    const Library library(plugin);
    library.start(arguments.at(2).c_str(), 2);
    library.step();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  } else {
    run_side_by_side(plugin, arguments.at(2), mode == "global");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
