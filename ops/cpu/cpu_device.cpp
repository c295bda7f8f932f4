#include <reel/cpu_device.hpp>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <memory>

#include <reel/detail/global.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

#include "backend.hpp"

namespace reel {
namespace {

using detail::fail;
namespace platform = detail::platform;

int choose_threads(int asked) {
  constexpr int most = 1024;
  if (asked < 0 || asked > most)
    fail("cpu", "threads is ", asked, "; expected 1 to ", most, ", or 0 for the default");
  if (asked > 0) return asked;
  const std::optional<std::string> setting = platform::environment("REEL_THREADS");
  if (!setting) return std::min(platform::usable_cores(), most);
  const char* end = setting->data() + setting->size();
  int threads = 0;
  if (std::from_chars(setting->data(), end, threads).ptr != end || threads < 1 || threads > most) {
    fail("cpu", "REEL_THREADS is '", *setting, "'; expected a number from 1 to ", most);
  }
  return threads;
}

/// An index into `available`, which is also the value of `Isa`.
std::size_t choose_instruction_set(const std::string& asked, const std::vector<std::string>& available) {
  const std::string name =
      asked.empty() ? platform::environment("REEL_CPU_ISA").value_or(available.back()) : asked;
  const auto found = std::ranges::find(available, name);
  if (found == available.end()) {
    std::string list;
    for (const std::string& set : available) detail::add_to_list(list, set);
    fail<DeviceError>("cpu", asked.empty() ? "REEL_CPU_ISA" : "instruction_set", " is '", name,
                      "', but this processor offers only ", list);
  }
  return static_cast<std::size_t>(found - available.begin());
}

Device open_cpu(std::string name, const CpuOptions& options) {
  const std::vector<std::string> available = cpu_instruction_sets();
  const std::size_t set = choose_instruction_set(options.instruction_set, available);
  const int threads = choose_threads(options.threads);
  BackendInfo info{std::move(name),
                   detail::join({threads, threads == 1 ? " thread, " : " threads, ", available[set]})};
  if (!cpu_backend::matrix_unit_name(static_cast<cpu_backend::Isa>(set)).empty())
    info.matrix_unit_dtypes = {DType::bfloat16};
  if (options.arena_bytes < 0) fail("cpu", "arena_bytes is ", options.arena_bytes, "; expected 0 or more");
  constexpr std::int64_t usual_weight_cache = std::int64_t{2} << 30U;
  const std::int64_t weight_cache =
      options.weight_cache_bytes.value_or(options.arena_bytes > 0 ? 0 : usual_weight_cache);
  if (weight_cache < 0) fail("cpu", "weight_cache_bytes is ", weight_cache, "; expected 0 or more");
  auto backend =
      std::make_shared<cpu_backend::CpuBackend>(std::move(info), static_cast<cpu_backend::Isa>(set), threads);
  if (options.arena_bytes > 0) backend->pool().reserve(options.arena_bytes);
  backend->pool().limit_forms(weight_cache);
  return Device(std::move(backend));
}

}  // namespace

std::vector<std::string> cpu_instruction_sets() {
#if defined(__SSE2__)
  const platform::X86Features features = platform::x86_features();
  if (!features.avx2) return {"sse2"};
  if (!features.avx512) return {"sse2", "avx2"};
  return {"sse2", "avx2", "avx512"};
#else
  return {"neon"};
#endif
}

Device make_cpu_device(const CpuOptions& options) {
  // Numbered, so that a message about mixing devices tells them apart.
  static constinit std::atomic<int> made{0};
  return open_cpu("cpu#" + std::to_string(++made), options);
}

Device cpu() {
  static constinit detail::Global<Device> shared;
  return shared.get([] { return open_cpu("cpu", {}); });
}

}  // namespace reel
