#include <algorithm>
#include <cstdint>
#include <utility>

#include <reel/cpu_device.hpp>
#include <reel/default_device.hpp>
#include <reel/generator.hpp>
#include <reel/open_device.hpp>

#include "handles.hpp"

using reel::capi::Call;
using reel::capi::device_of;
using reel::capi::guarded;

reel::Device reel::capi::device_of(const reel_device* handle) {
  return handle == nullptr ? cpu() : handle->device;
}

void reel_seed(uint64_t seed) { reel::seed(seed); }

reel_status reel_device_open(const char* name, const reel_device_options* options, reel_device** device) {
  return guarded(__func__, [&](const Call& call) {
    reel_device*& result = call.required(device, "device");
    const reel_device_options given = call.options(options);
    const std::string_view kind = call.text(name, "name");
    if (!std::in_range<int>(given.threads)) call.fail("threads is ", given.threads);
    const auto threads = static_cast<int>(given.threads);
    if (given.arena_bytes == 0 && given.weight_cache_bytes == 0) {
      result = new reel_device{reel::open_device(kind, {.threads = threads})};
      return;
    }
    if (kind != "cpu")
      call.fail("arena_bytes and weight_cache_bytes are for \"cpu\", and the name is \"", kind, "\"");
    reel::CpuOptions cpu{.threads = threads, .arena_bytes = given.arena_bytes};
    if (given.weight_cache_bytes < -1)
      call.fail("weight_cache_bytes is ", given.weight_cache_bytes, "; expected -1 or more");
    if (given.weight_cache_bytes != 0)
      cpu.weight_cache_bytes = std::max<int64_t>(given.weight_cache_bytes, 0);
    result = new reel_device{reel::make_cpu_device(cpu)};
  });
}

void reel_device_release(reel_device* device) { delete device; }

reel_status reel_device_name(const reel_device* device, const char** name) {
  return guarded(__func__,
                 [&](const Call& call) { call.required(name, "name") = device_of(device).name().c_str(); });
}

reel_status reel_device_description(const reel_device* device, const char** description) {
  return guarded(__func__, [&](const Call& call) {
    call.required(description, "description") = device_of(device).description().c_str();
  });
}

reel_status reel_device_synchronize(const reel_device* device) {
  return guarded(__func__, [&](const Call& /*call*/) { device_of(device).synchronize(); });
}

reel_status reel_device_memory(const reel_device* device, int64_t* live_bytes, int64_t* cached_bytes) {
  return guarded(__func__, [&](const Call& call) {
    int64_t& live = call.required(live_bytes, "live_bytes");
    int64_t& cached = call.required(cached_bytes, "cached_bytes");
    const reel::MemoryStats memory = device_of(device).memory();
    live = memory.live_bytes;
    cached = memory.cached_bytes;
  });
}
