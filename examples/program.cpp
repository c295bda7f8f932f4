#include "program.hpp"

#include <cstdint>
#include <filesystem>
#include <iostream>

#include <CLI/CLI.hpp>
#include <reel/default_device.hpp>
#include <reel/generator.hpp>
#include <reel/io/file.hpp>
#include <reel/open_device.hpp>

namespace example {
namespace {

CLI::Validator between(int least, int most) { return CLI::Range(least, most).description(""); }

void declare(CLI::App& app, const Flag& flag) {
  if (int* const* number = std::get_if<int*>(&flag.value)) {
    app.add_option(flag.name, **number, flag.help)
        ->check(between(flag.least, 1'000'000'000))
        ->required(flag.required);
  } else {
    const auto* output = std::get_if<Output>(&flag.value);
    app.add_option(flag.name, output ? *output->path : *std::get<std::string*>(flag.value), flag.help)
        ->required(flag.required);
  }
}

void check_output(const Flag& flag) {
  const auto* output = std::get_if<Output>(&flag.value);
  if (!output || output->path->empty()) return;
  if (!output->path->ends_with(output->extension))
    throw CLI::ValidationError(flag.name + " " + *output->path, "the name must end in " + output->extension);
  reel::io::check_writable(*output->path);
}

reel::Device choose_device(const std::string& name, int threads) try {
  return reel::open_device(name, {.threads = threads});
} catch (const reel::Error& error) {
  throw CLI::ValidationError("--device " + name, error.what());
}

}  // namespace

int run(int argc, char** argv, const std::string& description, const std::vector<Flag>& flags,
        const std::function<void()>& work) try {
  std::string device_name = "best";
  int threads = 0;
  std::uint32_t seed = 0;
  CLI::App app(description);
  app.option_defaults()->always_capture_default();
  for (const Flag& flag : flags) declare(app, flag);
  app.add_option("--device", device_name, "cpu, vulkan, vulkan:N or best");
  app.add_option("--threads", threads, "CPU threads; by default all cores")
      ->check(between(1, 1024))
      ->default_str("");
  app.add_option("--seed", seed, "Seeds the weights and all that is drawn");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  for (const Flag& flag : flags) check_output(flag);

  const reel::Device device = choose_device(device_name, threads);
  const reel::DeviceScope scope(device);
  reel::seed(seed);
  work();
  std::cout << "ran on " << device << " (" << device.description() << ")";
  if (device.name().starts_with("vulkan"))
    std::cout << "; " << device.stats().fallbacks << " kernels fell back to the CPU";
  std::cout << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << std::filesystem::path(argc > 0 ? argv[0] : "").filename().string() << ": " << error.what()
            << '\n';
  return dynamic_cast<const CLI::Error*>(&error) != nullptr ? 2 : 1;
}

}  // namespace example
