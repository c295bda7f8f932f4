#include <windows.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include <reel/detail/platform.hpp>
#include <reel/detail/thread.hpp>

#include "system.hpp"

namespace reel::detail::platform {
namespace {

/// Constructed before the host's static variables in this binary, and so destroyed after them.
[[gnu::init_priority(101)]] const struct LastToGo {
  ~LastToGo() { run_finalizers(); }
} last_to_go;

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

std::filesystem::path widened(const char* text) { return reinterpret_cast<const char8_t*>(text); }

/// A function that the SDK has no import for, or that older systems lack. Then it is null.
template <class Function>
Function* system_function(const wchar_t* library, const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(library), name)));
}

/// Looked up beforehand, since that takes the loader's lock.
[[gnu::init_priority(101)]] const struct Shutdown {
  BOOLEAN(NTAPI* in_progress)() = system_function<BOOLEAN NTAPI()>(L"ntdll.dll", "RtlDllShutdownInProgress");
} shutdown_state;

}  // namespace

std::uint64_t memory_bytes() noexcept {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullTotalPageFile : UINT64_MAX;
}

void* map_pages(std::size_t bytes) noexcept {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void* memory, std::size_t /*bytes*/) noexcept { VirtualFree(memory, 0, MEM_RELEASE); }

// Those of the process's group of processors, which has at most 64.
std::vector<int> allowed_cores() {
  DWORD_PTR mask = 0;
  DWORD_PTR all = 0;
  std::vector<int> allowed(8 * sizeof(mask));
  if (GetProcessAffinityMask(GetCurrentProcess(), &mask, &all) == 0) return allowed;
  for (std::size_t core = 0; core < allowed.size(); ++core)
    allowed[core] = static_cast<int>(mask >> core & 1U);
  return allowed;
}

int cores_within_quota(int available) { return available; }

bool request_amx() noexcept {
  constexpr DWORD64 tile_data = DWORD64{1} << 18U;
  const auto enable =
      system_function<BOOL WINAPI(DWORD64)>(L"kernel32.dll", "EnableProcessOptionalXStateFeatures");
  return enable != nullptr && enable(tile_data) != 0;
}

std::optional<std::string> environment(const char* name) {
  const std::filesystem::path wide_name = widened(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  const DWORD length =
      GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size()));
  if (length == 0 || length >= value.size()) return std::nullopt;
  const std::u8string text = std::filesystem::path(value.substr(0, length)).u8string();
  return std::string(text.begin(), text.end());
}

// The body is a callback in a pool of one thread. A DLL's destructors run under the loader's lock, which a
// thread needs in order to end, but not to return from a callback. What it runs after that is the system's
// code.
struct Thread::State {
  std::function<void()> body;
  std::unique_ptr<TP_POOL, decltype(&CloseThreadpool)> pool{CreateThreadpool(nullptr), CloseThreadpool};
  std::unique_ptr<TP_WORK, decltype(&CloseThreadpoolWork)> work{nullptr, CloseThreadpoolWork};

  static void CALLBACK run(TP_CALLBACK_INSTANCE* /*instance*/, void* state, TP_WORK* /*work*/) {
    static_cast<State*>(state)->body();
  }
};

Thread::Thread(std::function<void()> body) {
  constexpr const char* failure = "cannot start a thread";
  if (other_threads_were_ended())
    throw std::system_error(std::make_error_code(std::errc::operation_canceled), failure);
  state_ = std::make_unique<State>();
  state_->body = std::move(body);
  if (!state_->pool) throw std::system_error(last_error(), failure);
  SetThreadpoolThreadMaximum(state_->pool.get(), 1);
  if (SetThreadpoolThreadMinimum(state_->pool.get(), 1) == 0) throw std::system_error(last_error(), failure);
  TP_CALLBACK_ENVIRON settings;
  InitializeThreadpoolEnvironment(&settings);
  SetThreadpoolCallbackPool(&settings, state_->pool.get());
  state_->work.reset(CreateThreadpoolWork(State::run, state_.get(), &settings));
  if (!state_->work) throw std::system_error(last_error(), failure);
  SubmitThreadpoolWork(state_->work.get());
}

Thread::~Thread() {
  if (other_threads_were_ended()) {
    static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value)
  } else {
    WaitForThreadpoolWorkCallbacks(state_->work.get(), /*fCancelPendingCallbacks=*/TRUE);
  }
}

bool other_threads_were_ended() noexcept {
  return shutdown_state.in_progress != nullptr && shutdown_state.in_progress() != 0;
}

void at_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) noexcept {}

bool unloading_freely() noexcept { return false; }

SharedLibrary::SharedLibrary(const char* name) : handle_(LoadLibraryW(widened(name).c_str())) {
  if (handle_ != nullptr) return;
  const std::error_code error = last_error();
  error_ = std::string(name) + ": " + error.message();
}

SharedLibrary::~SharedLibrary() {
  if (handle_ != nullptr) FreeLibrary(static_cast<HMODULE>(handle_));
}

void* SharedLibrary::symbol(const char* name) const noexcept {
  return handle_ != nullptr ? reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name))
                            : nullptr;
}

}  // namespace reel::detail::platform
