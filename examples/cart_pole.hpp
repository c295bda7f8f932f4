#pragma once

#include <reel/reel.hpp>

namespace example {

inline constexpr double cart_pole_seconds = 0.02;

/// One Euler step of a cart of 1 kg that is pushed by `force`, under a pole of 0.1 kg and 1 m. The state is
/// the cart's position and speed, and the pole's angle from upright and its spin.
inline reel::Tensor advance_cart_pole(const reel::Tensor& state, const reel::Tensor& force) {
  constexpr double gravity = 9.8;
  constexpr double pole_mass = 0.1;
  constexpr double total_mass = 1.1;
  constexpr double half_length = 0.5;
  const reel::Tensor speed = reel::index(state, {1});
  const reel::Tensor angle = reel::index(state, {2});
  const reel::Tensor spin = reel::index(state, {3});
  const reel::Tensor sine = sin(angle);
  const reel::Tensor cosine = cos(angle);
  const reel::Tensor push = (force + pole_mass * half_length * square(spin) * sine) / total_mass;
  const reel::Tensor turn =
      (gravity * sine - cosine * push) / (half_length * (4.0 / 3 - pole_mass / total_mass * square(cosine)));
  const reel::Tensor acceleration = push - pole_mass * half_length / total_mass * turn * cosine;
  return state + cart_pole_seconds * reel::stack({speed, acceleration, spin, turn});
}

}  // namespace example
