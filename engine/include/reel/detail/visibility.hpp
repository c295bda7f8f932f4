#pragma once

// Reel is compiled with hidden visibility, and these mark the exceptions.

/// On what the shared libraries export. It is empty in a user's code, so that a plug-in's own visibility
/// setting also holds for what it instantiates from these headers.
#if defined(REEL_EXPORTING)
#define REEL_API __attribute__((visibility("default")))
#else
#define REEL_API
#endif

/// On a type that is thrown in one binary and caught in another, which libc++ matches by address.
#define REEL_THROWN __attribute__((visibility("default")))

/// On an inline variable, to give each binary its own. GCC would otherwise share one among all the copies of
/// Reel in a process, and pin the plug-in that defines it in memory.
#define REEL_PER_BINARY __attribute__((visibility("hidden")))
