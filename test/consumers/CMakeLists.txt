# What the sample in docs/embedding.md leaves out: components, versions, a host without RTTI and a plug-in.
cmake_minimum_required(VERSION 3.17)
project(components CXX)
enable_testing()

find_package(reel 999 QUIET)
if(reel_FOUND)
  message(FATAL_ERROR "a version from the future was found")
endif()
find_package(reel QUIET COMPONENTS nonsense)
if(reel_FOUND)
  message(FATAL_ERROR "a component that does not exist was found")
endif()
find_package(reel REQUIRED COMPONENTS io OPTIONAL_COMPONENTS mpi)

add_executable(files files.cpp)
target_link_libraries(files PRIVATE reel::io)
target_compile_options(files PRIVATE -fno-rtti)
add_test(NAME files COMMAND files)

add_library(plug-in MODULE files.cpp)
target_link_libraries(plug-in PRIVATE reel::io)
set_target_properties(plug-in PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

if(reel_mpi_FOUND)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE reel::mpi)
  add_test(NAME ranks COMMAND ranks)
endif()
