# The host code is a separate target, so that the emulated GPU in the tests can reuse its settings.
file(GLOB host_sources CONFIGURE_DEPENDS *.cpp)
add_library(trainer_cuda_host OBJECT ${host_sources})
compile_by_folder(trainer_cuda_host)
target_include_directories(trainer_cuda_host PUBLIC ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(trainer_cuda_host SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
target_compile_definitions(trainer_cuda_host PUBLIC CUDNN_WARN_DEPRECATED)
target_link_libraries(trainer_cuda_host PUBLIC trainer_kernels fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(trainer_cuda_host PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The module gets the other folders' symbols from the executable that loads it.
file(GLOB kernel_sources CONFIGURE_DEPENDS *.cu)
if(TRAINER_UNITY)
  # CMake supports unity builds of CUDA files only from 3.31 on.
  list(TRANSFORM kernel_sources REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE includes)
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT kernels.cu CONTENT "@includes@" @ONLY)
  set(kernel_sources ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu)
endif()
add_library(trainer_cuda MODULE ${kernel_sources})
target_link_libraries(trainer_cuda PRIVATE trainer_cuda_host CUDA::cudart CUDA::cublas ${CUDNN_LIBRARY} ${NCCL_LIBRARY})
# fmt 9 turns constexpr off under nvcc, and then fails to compile as C++20.
target_compile_definitions(trainer_cuda PRIVATE FMT_USE_CONSTEXPR=1 FMT_CONSTEVAL=)
# -fmad=false rounds as the CPU's optimizers do. Our kernels are memory-bound, so it costs nothing.
target_compile_options(trainer_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr -fmad=false
  -Xptxas=--warn-on-spills $<$<BOOL:${TRAINER_WARNINGS_AS_ERRORS}>:-Werror=all-warnings>)
set_target_properties(trainer_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CUDA_RUNTIME_LIBRARY None EXPORT_COMPILE_COMMANDS OFF)
