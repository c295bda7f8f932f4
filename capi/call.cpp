#include "call.hpp"

#include <algorithm>
#include <array>
#include <new>

#include <reel/io/file.hpp>

namespace reel::capi {
namespace {

// No string, whose destructor would keep the library loaded until each thread has ended.
thread_local std::array<char, 4096> last_message{};

reel_status note(reel_status status, std::string_view message) noexcept {
  std::size_t length = std::min(message.size(), last_message.size() - 1);
  const auto continues_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; };
  while (length > 0 && length < message.size() && continues_character(message[length])) --length;
  *std::copy_n(message.begin(), length, last_message.begin()) = '\0';
  return status;
}

}  // namespace

reel_status report_failure() noexcept {
  try {
    throw;
  } catch (const InvalidArgument& error) {
    return note(REEL_INVALID_ARGUMENT, error.what());
  } catch (const io::FileError& error) {
    return note(REEL_FILE_ERROR, error.what());
  } catch (const OutOfMemory& error) {
    return note(REEL_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return note(REEL_OUT_OF_MEMORY, "the process is out of memory");
  } catch (const DeviceLost& error) {
    return note(REEL_DEVICE_LOST, error.what());
  } catch (const DeviceError& error) {
    return note(REEL_DEVICE_ERROR, error.what());
  } catch (const GradientError& error) {
    return note(REEL_GRADIENT_ERROR, error.what());
  } catch (const std::exception& error) {
    return note(REEL_OTHER_ERROR, error.what());
  } catch (...) {
    return note(REEL_OTHER_ERROR, "an exception of an unknown type");
  }
}

void Call::check_struct(const void* given, std::size_t size, std::size_t known_size) const {
  constexpr std::size_t max_size = 4096;  // More than that was never set.
  if (size < known_size || size > max_size)
    fail("the struct_size of the options is ", size, "; set it to their sizeof, ", known_size);
  const std::span later(static_cast<const std::byte*>(given) + known_size, size - known_size);
  if (std::ranges::any_of(later, [](std::byte b) { return b != std::byte{0}; }))
    fail("the options set a member that is newer than this library, version ", reel_version());
}

}  // namespace reel::capi

const char* reel_last_error() { return reel::capi::last_message.data(); }

const char* reel_version() { return REEL_PROJECT_VERSION; }
