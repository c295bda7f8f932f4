// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// Reel's headers compile after those of hosts that define everyday words as macros.

// NOLINTBEGIN
// Qt
#define slots
#define signals public
#define emit
#define foreach(variable, container) for (variable : container)
#define forever for (;;)
// X11
#define Always 2
#define Bool int
#define Complex 0
#define False 0
#define None 0L
#define Status int
#define Success 0
#define True 1
// Unreal Engine
#define check(condition) \
  do {                   \
  } while (0)
#define ensure(condition) \
  do {                    \
  } while (0)
#define verify(condition) \
  do {                    \
  } while (0)
#define PI 3.14f
// Windows, with NOMINMAX
#define far
#define interface struct
#define near
#define small char
// NOLINTEND

#include <reel/backend.hpp>
#include <reel/grad_config.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>
