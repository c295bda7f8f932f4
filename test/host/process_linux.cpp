#include <dlfcn.h>
#include <malloc.h>

#include <fstream>
#include <stdexcept>

#include "process.hpp"

namespace {

/// The bytes of the mappings whose line in the process's map contains `text`, without heap and stack.
std::uint64_t mapped_bytes(const std::string& text) {
  std::ifstream map("/proc/self/maps");
  std::uint64_t bytes = 0;
  for (std::string line; std::getline(map, line);) {
    if (line.find(text) == std::string::npos || line.ends_with("[heap]") || line.ends_with("[stack]"))
      continue;
    bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return bytes;
}

}  // namespace

void* open_library(const std::string& path, bool global) {
  void* library = dlopen(path.c_str(), RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

void close_library(void* library) { dlclose(library); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

bool is_loaded(const std::string& name) { return mapped_bytes("/" + name) > 0; }

std::ptrdiff_t count_threads() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "Threads:") continue;
  std::ptrdiff_t count = 0;
  status >> count;
  return count;
}

// Exact only with the caches of glibc turned off, as meson.build does.
std::uint64_t bytes_in_use() { return mapped_bytes("") + mallinfo2().uordblks; }
