#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// What the host of plug-ins asks of its system.

/// Throws if it cannot. With `global`, later libraries see its symbols, where a system has that.
void* open_library(const std::string& path, bool global);
void close_library(void* library);
void* find_symbol(void* library, const char* name);

/// Whether the process has a library whose file name starts with this.
bool is_loaded(const std::string& name);
std::ptrdiff_t count_threads();
/// What the process has mapped and allocated, or 0 where that cannot be told exactly.
std::uint64_t bytes_in_use();
