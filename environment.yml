# Builds and tests the project without root. docs/installing.md has the commands.
name: trainer
channels: [conda-forge, nodefaults]
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - onednn=3.*=omp*
  - openmpi=5
  - cli11
  - fmt
  - giflib
  - isa-l
  - libcurl
  - libexif
  - libhwloc
  - libhwy
  - libjpeg-turbo
  - libonnx
  - libpng
  - libprotobuf
  - libtiff
  - libutf8proc
  - libwebp-base
  - libxml2-devel # hwloc's pkg-config file asks for it.
  - libzip
  - nlohmann_json
  - openssl
  - pcre2
  - xxhash
  - yaml-cpp
  - zlib
  # For the tests.
  - doctest
  - jq
  - libboost-devel
