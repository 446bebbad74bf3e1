# Finds the libraries that the product needs, and names the oldest version that works when one is too old.

# With conda's compiler CMake would take the environment's libraries, but the system's headers.
get_filename_component(compiler_prefix ${CMAKE_CXX_COMPILER}/../.. ABSOLUTE)
if(EXISTS ${compiler_prefix}/conda-meta)
  list(APPEND CMAKE_PREFIX_PATH ${compiler_prefix})
  list(APPEND CMAKE_INSTALL_RPATH ${compiler_prefix}/lib)
endif()

# find_package's own version argument would also refuse a later major version.
function(require_version name found oldest)
  if(found VERSION_LESS oldest)
    message(FATAL_ERROR "trainer needs ${name} ${oldest} or later, but found ${found}. Install a later one, or take "
      "the libraries from conda; see docs/installing.md.")
  endif()
endfunction()

# Also adds the library to the list that `trainer --version` prints.
macro(note_library name oldest)
  # CMake's own modules for some libraries set only one of the later variables.
  string(TOUPPER ${name} in_capitals)
  set(versions ${${name}_VERSION} ${${name}_VERSION_STRING} ${${in_capitals}_VERSION})
  list(POP_FRONT versions version)
  require_version(${name} "${version}" ${oldest})
  string(TOLOWER "${name} ${version}" entry)
  list(APPEND TRAINER_LIBRARIES ${entry})
endmacro()

macro(find_cmake_library name oldest)
  find_package(${name} REQUIRED)
  note_library(${name} ${oldest})
endmacro()

macro(find_pkg_config_library name module oldest)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${module})
  note_library(${name} ${oldest})
endmacro()

find_package(Iconv REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Launching, binding and signals rely on Open MPI's flags and environment variables.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_file(MPI_HEADER mpi.h HINTS ${MPI_CXX_HEADER_DIR} ${MPI_CXX_INCLUDE_DIRS} REQUIRED NO_CACHE)
file(STRINGS ${MPI_HEADER} open_mpi_lines REGEX "define +OMPI_(MAJOR|MINOR)_VERSION")
if(NOT open_mpi_lines MATCHES "MAJOR_VERSION +([0-9]+).*MINOR_VERSION +([0-9]+)")
  message(FATAL_ERROR "trainer needs Open MPI 4.1 or later, but ${MPI_HEADER} belongs to another MPI. Load Open MPI's "
    "module, or set MPI_HOME, and use a new build folder.")
endif()
require_version("Open MPI" ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} 4.1)

find_package(dnnl REQUIRED)
require_version(oneDNN ${dnnl_VERSION} 2.6)

# Only its own package knows that a recent protobuf needs Abseil, and Debian's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
note_library(Protobuf 3.21)

find_cmake_library(CLI11 2.1)
find_cmake_library(CURL 7.85)
find_cmake_library(fmt 9.1)
find_cmake_library(GIF 5.2)
find_cmake_library(hwy 1.0.3)
find_cmake_library(nlohmann_json 3.11)
# Debian's ONNX names protobuf's targets without looking for them, so it comes after protobuf.
find_cmake_library(ONNX 1.12)
find_cmake_library(OpenSSL 3.0)
find_cmake_library(PNG 1.6.32)
find_cmake_library(yaml-cpp 0.7)
find_cmake_library(ZLIB 1.2.11)
find_pkg_config_library(exif libexif 0.6.22)
find_pkg_config_library(hwloc hwloc 2.1)
find_pkg_config_library(isal libisal 2.30)
find_pkg_config_library(jpeg libjpeg 2.1)
find_pkg_config_library(pcre2 libpcre2-8 10.40)
find_pkg_config_library(tiff libtiff-4 4.5)
find_pkg_config_library(utf8proc libutf8proc 2.6)
find_pkg_config_library(webp libwebp 1.2)
find_pkg_config_library(webpdemux libwebpdemux 1.2)
find_pkg_config_library(xxhash libxxhash 0.8)
find_pkg_config_library(zip libzip 1.7)
# conda-forge has no stb, so a build without it only refuses BMP files.
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)

# IJG's libjpeg has the same name, but cannot decode a part of an image.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::jpeg)
check_symbol_exists(jpeg_crop_scanline "stdio.h;jpeglib.h" JPEG_IS_TURBO)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT JPEG_IS_TURBO)
  unset(JPEG_IS_TURBO CACHE)
  message(FATAL_ERROR "trainer needs libjpeg-turbo 2.1 or later, but the libjpeg in ${jpeg_LIBDIR} is another make.")
endif()
list(SORT TRAINER_LIBRARIES)
