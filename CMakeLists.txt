# Gives reel::reel to FetchContent and add_subdirectory. Meson builds it, as a static library, and the package that it
# writes defines the targets.
cmake_minimum_required(VERSION 3.17)
project(reel CXX)

set(REEL_COMPONENTS "" CACHE STRING "Further targets of Reel: any of io, c and mpi")
set(REEL_MESON_OPTIONS "" CACHE STRING "Further arguments of meson setup, such as -Dvulkan=disabled")

find_program(REEL_MESON meson)
if(NOT REEL_MESON)
  message(FATAL_ERROR "Reel is built by Meson, which is not on the PATH. Install it and Ninja, or set REEL_MESON to it.")
endif()
if(CMAKE_CROSSCOMPILING AND NOT REEL_MESON_OPTIONS MATCHES "--cross-file")
  message(FATAL_ERROR "To cross-compile Reel, put a --cross-file for Meson into REEL_MESON_OPTIONS.")
endif()

set(build "${PROJECT_BINARY_DIR}/meson")
set(stage "${PROJECT_BINARY_DIR}/stage")
set(targets reel ${REEL_COMPONENTS})
set(options -Dtests=disabled -Dexamples=disabled -Dio=disabled -Dmpi=disabled)
if("c" IN_LIST targets)
  list(APPEND targets io)
  list(REMOVE_DUPLICATES targets)
endif()
foreach(part IN LISTS targets)
  list(TRANSFORM options REPLACE "^-D${part}=disabled$" "-D${part}=enabled")
endforeach()
if(EXISTS "${build}/build.ninja")
  list(APPEND options --reconfigure)
endif()

set(compiler "${CMAKE_CXX_COMPILER}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  # It lies in Visual Studio's VC/Tools/Llvm, and MSVC in VC/Tools/MSVC/VERSION/bin/HOST/TARGET.
  get_filename_component(tools "${compiler}/../../../../../.." ABSOLUTE)
  find_program(REEL_CLANG_CL clang-cl HINTS "${tools}/Llvm/x64/bin")
  if(NOT REEL_CLANG_CL)
    message(FATAL_ERROR "For MSVC, Reel is compiled by clang-cl. Install Visual Studio's Clang tools, or set REEL_CLANG_CL.")
  endif()
  set(compiler "${REEL_CLANG_CL}")
endif()
if(MSVC AND CMAKE_BUILD_TYPE STREQUAL "Debug")
  list(APPEND options -Db_vscrt=mdd)
endif()

list(JOIN CMAKE_CXX_COMPILER_LAUNCHER " " launcher)
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env "CXX=${launcher} \"${compiler}\"" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
          "${REEL_MESON}" setup "${build}" "${PROJECT_SOURCE_DIR}" "--prefix=${stage}" --libdir=lib
          -Ddefault_library=static ${options} ${REEL_MESON_OPTIONS}
  RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "Meson could not set Reel up:\n${log}")
endif()

file(COPY "${build}/reel/package/reel-config.cmake" DESTINATION "${stage}/lib/cmake/reel")
find_package(reel REQUIRED COMPONENTS ${REEL_COMPONENTS} CONFIG PATHS "${stage}/lib/cmake/reel" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)

# The headers are used where they lie, since CMake wants their folders before anything is built.
file(GLOB includes "${PROJECT_SOURCE_DIR}/*/include" "${PROJECT_SOURCE_DIR}/ops/*/include" "${PROJECT_SOURCE_DIR}/nn/*/include")
set(archives)
foreach(part IN LISTS targets)
  set_target_properties(reel::${part} PROPERTIES IMPORTED_GLOBAL TRUE INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  add_dependencies(reel::${part} reel-build)
  get_target_property(archive reel::${part} IMPORTED_LOCATION)
  list(APPEND archives "${archive}")
endforeach()
add_custom_target(reel-build COMMAND "${REEL_MESON}" install -C "${build}" --only-changed --quiet BYPRODUCTS ${archives} USES_TERMINAL)
