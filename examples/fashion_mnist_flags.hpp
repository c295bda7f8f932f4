#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <reel/open_device.hpp>

// The command line of fashion-mnist and fashion-mnist-mpi.
namespace example {

struct Flags {
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string device = "best";
  std::string save{};
  std::string checkpoint{};
  int batch_size = 64;
  int epochs = 2;
  int steps = 0;
  int threads = 0;
  std::uint32_t seed = 0;
};

/// Parses the command line into `flags`, and gives the exit status of `work`. After one line on standard
/// error, that is 2 for a bad flag and 1 for any other error.
int run_with_flags(int argc, char** argv, int (*work)(const Flags&), Flags flags = {});

/// The device that the flags ask `open` for.
reel::Device choose_device(const Flags& flags,
                           const std::function<reel::Device(std::string_view, const reel::DeviceOptions&)>&
                               open = reel::open_device);

/// From now on the first Ctrl-C, or request to terminate, does not end the program. The function says whether
/// one has come.
std::function<bool()> catch_interrupts();

}  // namespace example
