#include <windows.h>
// It needs the one above.
#include <tlhelp32.h>

#include <filesystem>
#include <stdexcept>

#include "process.hpp"

void* open_library(const std::string& path, bool /*global*/) {
  HMODULE library = LoadLibraryW(std::filesystem::absolute(path).c_str());
  if (library == nullptr) throw std::runtime_error(path + ": error " + std::to_string(GetLastError()));
  return library;
}

void close_library(void* library) { FreeLibrary(static_cast<HMODULE>(library)); }

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

bool is_loaded(const std::string& name) {
  HANDLE modules = CreateToolhelp32Snapshot(TH32CS_SNAPMODULE, 0);
  MODULEENTRY32 entry{};
  entry.dwSize = sizeof(entry);
  bool found = false;
  for (BOOL more = Module32First(modules, &entry); more != 0; more = Module32Next(modules, &entry))
    found |= std::string(static_cast<const char*>(entry.szModule)).starts_with(name);
  CloseHandle(modules);
  return found;
}

std::ptrdiff_t count_threads() {
  HANDLE threads = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 entry{};
  entry.dwSize = sizeof(entry);
  std::ptrdiff_t count = 0;
  for (BOOL more = Thread32First(threads, &entry); more != 0; more = Thread32Next(threads, &entry))
    count += entry.th32OwnerProcessID == GetCurrentProcessId() ? 1 : 0;
  CloseHandle(threads);
  return count;
}

std::uint64_t bytes_in_use() { return 0; }
