# Sets TRAINER_HAS_CUDA, and enables the language, if the CUDA toolkit, cuDNN 9.8 or later and NCCL are all there.
set(TRAINER_HAS_CUDA OFF)
if(NOT TRAINER_CUDA)
  return()
endif()

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "Building without the CUDA backend: there is no CUDA toolkit of version 12 or later")
  return()
endif()

foreach(library IN ITEMS "CUDNN;cudnn;cudnn_graph.h" "NCCL;nccl;nccl.h")
  list(POP_FRONT library name file header)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(${name}_LIBRARY ${file} HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(WARNING "Building without the CUDA backend: ${header} or lib${file} is missing; see docs/gpus.md")
    return()
  endif()
  # CMake keeps a library's folder in the search path only if it lies outside the project.
  cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${${name}_LIBRARY} is_inside)
  if(is_inside)
    cmake_path(GET ${name}_LIBRARY PARENT_PATH folder)
    list(APPEND CMAKE_INSTALL_RPATH ${folder})
  endif()
endforeach()

file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h is_recent REGEX CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
if(NOT is_recent)
  message(WARNING "Building without the CUDA backend: cuDNN is older than 9.8")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# nvcc refuses a host compiler that is newer than itself, which should not stop the CPU's build.
file(WRITE ${PROJECT_BINARY_DIR}/probe.cu "#include <span>\n__global__ void probe() {}\n")
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -c probe.cu
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE failed ERROR_VARIABLE reason OUTPUT_QUIET)
if(failed)
  message(WARNING "Building without the CUDA backend: nvcc does not work with ${CMAKE_CXX_COMPILER}:\n${reason}")
  return()
endif()

set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80")
  # The kernels use nothing that is new in sm_90, and making PTX takes most of nvcc's time. Later GPUs compile this PTX
  # as they start.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_80,code=sm_90>)
endif()
enable_language(CUDA)
# CMake learnt this flag only in 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
# This is for the host's side, which only launches.
set(CMAKE_CUDA_FLAGS_RELEASE "-O1 -DNDEBUG")
set(TRAINER_HAS_CUDA ON)
