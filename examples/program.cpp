#include "program.hpp"

#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>

#include <CLI/CLI.hpp>
#include <reel/default_device.hpp>
#include <reel/generator.hpp>
#include <reel/io/file.hpp>
#include <reel/precision.hpp>

namespace example {
namespace {

std::atomic<bool> interrupted = false;

void note_interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

CLI::Validator between(int least, int most) { return CLI::Range(least, most).description(""); }

void declare(CLI::App& app, const Flag& flag) {
  if (bool* const* given = std::get_if<bool*>(&flag.value)) {
    app.add_flag(flag.name, **given, flag.help);
  } else if (int* const* number = std::get_if<int*>(&flag.value)) {
    app.add_option(flag.name, **number, flag.help)
        ->check(between(flag.least, 1'000'000'000))
        ->default_str(**number < flag.least ? "" : std::to_string(**number))
        ->required(flag.required);
  } else if (std::string* const* text = std::get_if<std::string*>(&flag.value)) {
    app.add_option(flag.name, **text, flag.help)->required(flag.required);
  } else {
    const auto* output = std::get_if<Output>(&flag.value);
    std::filesystem::path* path = output ? output->path : std::get<std::filesystem::path*>(flag.value);
    app.add_option_function<std::string>(
           flag.name, [path](const std::string& word) { *path = path_of(word); }, flag.help)
        ->default_str(text_of(*path))
        ->required(flag.required);
  }
}

void check_output(const Flag& flag) {
  const auto* output = std::get_if<Output>(&flag.value);
  if (!output || output->path->empty()) return;
  if (!text_of(*output->path).ends_with(output->extension))
    throw BadFlag(flag.name + " " + text_of(*output->path), "the name must end in " + output->extension);
  reel::io::check_writable(*output->path);
}

reel::Precision precision_named(const std::string& name) try {
  return reel::parse_precision(name);
} catch (const reel::Error& error) {
  throw BadFlag("--precision " + name, error.what());
}

}  // namespace

reel::Device Settings::open_device(const Opener& open) const try {
  return open(device, {.threads = threads});
} catch (const reel::Error& error) {
  throw BadFlag("--device " + device, error.what());
}

int launch(int argc, char** argv, const std::string& description, const std::vector<Flag>& flags,
           const std::function<int(const Settings&)>& work) try {
  Settings settings;
  std::string precision = "standard";
  CLI::App app(description);
  app.option_defaults()->always_capture_default();
  for (const Flag& flag : flags) declare(app, flag);
  app.add_option("--device", settings.device, "cpu, vulkan, vulkan:N or best");
  app.add_option("--threads", settings.threads, "CPU threads; by default all cores")
      ->check(between(1, 1024))
      ->default_str("");
  app.add_option("--precision", precision, "Of products: standard, exact, bfloat16 or float16");
  app.add_option("--seed", settings.seed, "Seeds the weights and all that is drawn");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  for (const Flag& flag : flags) check_output(flag);
  const reel::PrecisionScope scope(precision_named(precision));
  return work(settings);
} catch (const std::exception& error) {
  // In one piece, since other ranks may be writing too.
  std::cerr << text_of(path_of(argc > 0 ? argv[0] : "").filename()) + ": " + error.what() + '\n';
  const bool bad_flag =
      dynamic_cast<const CLI::Error*>(&error) != nullptr || dynamic_cast<const BadFlag*>(&error) != nullptr;
  return bad_flag ? 2 : 1;
}

int run(int argc, char** argv, const std::string& description, const std::vector<Flag>& flags,
        const std::function<void()>& work) {
  return launch(argc, argv, description, flags, [&](const Settings& settings) {
    const reel::Device device = settings.open_device();
    const reel::DeviceScope scope(device);
    reel::seed(settings.seed);
    work();
    std::cout << "ran on " << device << " (" << device.description() << ")";
    if (device.name().starts_with("vulkan"))
      std::cout << "; " << device.stats().fallbacks << " kernels fell back to the CPU";
    std::cout << '\n';
    return 0;
  });
}

std::function<bool()> catch_interrupts() {
  std::signal(SIGINT, note_interrupt);
  std::signal(SIGTERM, note_interrupt);
  return [] { return interrupted.load(); };
}

}  // namespace example
