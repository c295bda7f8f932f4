#pragma once

#include <cstddef>

// What common.cpp and the file for an operating system ask of each other.
namespace reel::detail::platform {

/// Memory straight from the system, or null.
void* map_pages(std::size_t bytes) noexcept;
void unmap_pages(void* memory, std::size_t bytes) noexcept;

/// Of `available` cores, those that the process's share of processor time pays for.
int cores_within_quota(int available);

/// Runs what `run_last` was given.
void run_finalizers() noexcept;

}  // namespace reel::detail::platform
