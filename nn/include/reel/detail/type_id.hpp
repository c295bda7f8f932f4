#pragma once

#include <typeinfo>

#include <reel/detail/portability.hpp>

namespace reel::detail {

/// Tells types apart, across binaries too, and also where a host has turned RTTI or exceptions off. Without
/// both, a type from another binary equals none.
class TypeId {
 public:
  template <class T>
  REEL_PER_BINARY static TypeId of() noexcept {
    static char tag = 0;  // Not a constant, which a linker may merge with its equals.
#if defined(__cpp_rtti)
    return {&tag, &typeid(T), throw_token<T>};
#else
    return {&tag, nullptr, throw_token<T>};
#endif
  }

  template <class T>
  bool is() const noexcept {
    const TypeId other = of<T>();
    if (tag_ == other.tag_) return true;
    if (info_ != nullptr && other.info_ != nullptr) return *info_ == *other.info_;
    // Each binary has tags of its own. Without RTTI, only a handler can match a type from another one.
#if defined(__cpp_exceptions)
    try {
      raise_();
    } catch (const Token<T>&) {
      return true;
    } catch (...) {
      return false;
    }
#endif
    return false;
  }

 private:
  template <class T>
  struct Token {};

  template <class T>
  static void throw_token() {
#if defined(__cpp_exceptions)
    throw Token<T>();
#endif
  }

  TypeId(const void* tag, const std::type_info* info, void (*raise)())
      : tag_(tag), info_(info), raise_(raise) {}

  const void* tag_;
  const std::type_info* info_;
  void (*raise_)();
};

}  // namespace reel::detail
