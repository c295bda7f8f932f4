#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>

#include <reel/c.h>
#include <reel/detail/message.hpp>

// What each function of the C interface does at the border: it checks its arguments, and lets no exception
// out.
namespace reel::capi {

/// Notes the message of the exception that is being handled, and gives its status.
reel_status report_failure() noexcept;

/// One call, which knows its name for the messages.
class Call {
 public:
  explicit Call(std::string_view name) noexcept : name_(name) {}

  std::string_view name() const noexcept { return name_; }

  template <class... Pieces>
  [[noreturn]] void fail(const Pieces&... pieces) const {
    detail::fail(name_, pieces...);
  }

  template <class T>
  T& required(T* pointer, std::string_view what) const {
    if (pointer == nullptr) fail(what, " is null");
    return *pointer;
  }

  template <class T>
  std::span<T> array(T* first, std::size_t count, std::string_view what) const {
    if (first == nullptr && count > 0) fail(what, " is null");
    return {first, count};
  }

  std::span<const std::byte> bytes(const void* data, std::size_t count, std::string_view what) const {
    return array(static_cast<const std::byte*>(data), count, what);
  }

  std::string_view text(const char* text, std::string_view what) const { return &required(text, what); }

  std::filesystem::path path(const char* path) const {
    return reinterpret_cast<const char8_t*>(&required(path, "path"));
  }

  void check_index(std::size_t index, std::size_t count) const {
    if (index >= count) fail("the index is ", index, ", and there are ", count);
  }

  /// A later header's struct is longer, and is taken if it sets none of its new members. A struct that grows
  /// must take each of its earlier sizes too.
  template <class Options>
  Options options(const Options* given) const {
    Options known{};
    if (given == nullptr) return known;
    check_struct(given, given->struct_size, sizeof(Options));
    std::memcpy(&known, given, sizeof(Options));
    return known;
  }

 private:
  void check_struct(const void* given, std::size_t size, std::size_t known_size) const;

  std::string_view name_;
};

/// Runs `body(call)`. Check the places of all results before anything changes, and write them last.
template <class Body>
reel_status guarded(std::string_view name, const Body& body) noexcept {
  try {
    body(Call(name));
    return REEL_OK;
  } catch (...) {
    return report_failure();
  }
}

}  // namespace reel::capi
