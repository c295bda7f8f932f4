// Catch2 version 2 has no library, so its implementation is built here. Version 3 brings its own main.

#if !__has_include(<catch2/catch_test_macros.hpp>)
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif
