#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// The cells of cells.def for one row of `units` units. Gates, and what is saved, lie one after the other.
template <class T>
struct RecurrentLoops {
  struct Cell {
    /// Writes `h`, and `saved` unless it is null, and updates `carry`.
    void (*step)(std::int64_t units, const T* x, const T* w, T* carry, T* h, T* saved);
    /// Writes four `gates` and updates `dcarry`. The gradient of the output is `dh`, plus `dy` unless it is
    /// null.
    void (*slopes)(std::int64_t units, const T* saved, const T* dy, const T* dh, T* dcarry, T* gates);
  };
  Cell lstm;
  Cell gru;

  template <Isa>
  static const RecurrentLoops& get();
};

}  // namespace reel::cpu_backend
