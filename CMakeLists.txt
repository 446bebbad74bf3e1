cmake_minimum_required(VERSION 3.22)
project(trainer VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Only the CPU kernels and the data path gain from -O3, and it doubles the build time of the rest.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
option(TRAINER_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(TRAINER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
option(TRAINER_CUDA "Build the CUDA backend, if its libraries are found" ON)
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

# Without contraction our kernels round alike on every instruction set, so the ranks of a mixed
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

# With conda's compiler CMake would take the environment's libraries, but the system's headers.
get_filename_component(compiler_prefix ${CMAKE_CXX_COMPILER}/../.. ABSOLUTE)
if(EXISTS ${compiler_prefix}/conda-meta)
  list(APPEND CMAKE_PREFIX_PATH ${compiler_prefix})
  list(APPEND CMAKE_INSTALL_RPATH ${compiler_prefix}/lib)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(CLI11 REQUIRED)
find_package(dnnl REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
# Only its own package knows that a recent protobuf needs Abseil, and Debian's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
# Debian's ONNX names protobuf's targets without looking for them.
find_package(ONNX REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
foreach(library exif isal utf8proc xxhash zip)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET lib${library})
endforeach()
include(cmake/find_cuda.cmake)

add_subdirectory(lib)
add_subdirectory(apps/trainer)
include(cmake/packaging.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
