// Reel's headers compile after all of <windows.h>, and with its macros min and max.

// The C++ library of Microsoft puts up with those two. That of GNU does not, so all of it comes first.
#if __has_include(<bits/stdc++.h>)
#include <bits/stdc++.h>
#endif

// NOLINTBEGIN
#if defined(_WIN32)
#undef WIN32_LEAN_AND_MEAN
#include <windows.h>
#endif
#if defined(__GLIBCXX__) || defined(_MSVC_STL_VERSION)
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define min(a, b) (((a) < (b)) ? (a) : (b))
#endif
// NOLINTEND

#include <reel/c.h>

#include <reel/backend.hpp>
#include <reel/grad_config.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

reel::Tensor range_of(const reel::Tensor& x) { return (reel::max)(x) - (reel::min)(x); }
