cmake_minimum_required(VERSION 3.22)
project(trainer VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/check_compiler.cmake)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Only the CPU kernels and the data path gain from -O3, and it doubles the build time of the rest.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# For code that runs once a launch, where -O2 would only add to the build time.
set(TRAINER_COLD $<$<CONFIG:Release>:-O1>)
option(TRAINER_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(TRAINER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
option(TRAINER_CUDA "Build the CUDA backend, if its libraries are found" ON)
option(TRAINER_UNITY "Compile each folder as one unit: a full build takes half the time, and a small change longer" ON)
option(BUILD_TESTING "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# An installed tree still finds the libraries that lie outside the system's folders, such as conda's and CUDA's.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the search path with empty entries, which mean the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# LD_LIBRARY_PATH may choose the CUDA libraries, which conda's linker would not allow.
string(APPEND CMAKE_MODULE_LINKER_FLAGS " -Wl,--enable-new-dtags")

function(add_cxx_options)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${ARGN}>")
endfunction()

# Without contraction the optimizers round alike on every instruction set, so the ranks of a mixed
# cluster keep the same weights.
add_cxx_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Werror=switch -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns falsely inside std::string's operator+ (its bug 105329).
  add_cxx_options(-Wno-restrict)
endif()
if(TRAINER_WARNINGS_AS_ERRORS)
  add_cxx_options(-Werror)
endif()
if(TRAINER_SANITIZE)
  add_cxx_options(-fsanitize=${TRAINER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TRAINER_SANITIZE})
endif()

include(cmake/find_libraries.cmake)
include(cmake/find_cuda.cmake)
include(cmake/unity.cmake)

# Ninja starts its jobs in this order, and the kernels take the longest by far.
if(TRAINER_HAS_CUDA)
  add_subdirectory(lib/cuda)
endif()
add_subdirectory(lib)
add_subdirectory(apps/trainer)
include(cmake/packaging.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
