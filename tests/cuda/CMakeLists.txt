find_package(Boost CONFIG REQUIRED COMPONENTS context)
set(backend_dir ${PROJECT_SOURCE_DIR}/lib/cuda)

file(GLOB double_sources CONFIGURE_DEPENDS doubles/*.cpp)
add_library(cuda_doubles OBJECT ${double_sources})
compile_by_folder(cuda_doubles)
target_include_directories(cuda_doubles PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cuda_doubles PUBLIC trainer_cuda_host Boost::context MPI::MPI_CXX ${CUDNN_LIBRARY})
target_compile_definitions(cuda_doubles PRIVATE DEVICE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/devices")
target_compile_options(cuda_doubles PRIVATE -O3 -fopenmp-simd -fno-semantic-interposition)
set_target_properties(cuda_doubles PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(call Create Destroy SetStream BackendCreateDescriptor BackendDestroyDescriptor BackendSetAttribute
             BackendGetAttribute BackendFinalize BackendExecute)
  target_link_options(cuda_doubles INTERFACE LINKER:--wrap=cudnn${call})
endforeach()

# These let the C++ compiler build kernels. A GPU faults on a misaligned pack, so the emulation does too.
set(kernel_options -include ${CMAKE_CURRENT_SOURCE_DIR}/doubles/cuda_language.hpp
  -Wno-unknown-pragmas -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error)

# Compiles the backend for the emulated GPU. A file that a planted fault replaces is left out of the unity
# build.
function(add_emulated_objects name pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${backend_dir}/${pattern})
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
  add_library(${name} OBJECT ${sources})
  compile_by_folder(${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE cuda_doubles)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

add_emulated_objects(emulated_kernels *.cu ${kernel_options})
add_emulated_objects(emulated_host *.cpp -O0)
include(driver.cmake)

# Makes a folder with a copy of the executable, and beside it the backend on the emulated GPU. Sources in
# ARGN take the place of those with the same name.
function(add_emulated_trainer name)
  set(objects "$<TARGET_OBJECTS:emulated_kernels>$<SEMICOLON>$<TARGET_OBJECTS:emulated_host>")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME file)
    set_source_files_properties(${backend_dir}/${file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    set(objects "$<FILTER:${objects},EXCLUDE,/${file}>")
  endforeach()
  add_library(${name}_module MODULE ${ARGN})
  target_link_libraries(${name}_module PRIVATE cuda_doubles "${objects}")
  set_target_properties(${name}_module PROPERTIES
    OUTPUT_NAME trainer_cuda LIBRARY_OUTPUT_DIRECTORY ${name} EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(${name}_module emulated_kernels emulated_host emulated_driver)
  add_custom_target(${name}_trainer ALL DEPENDS ${name}_module
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:trainer> ${name}/)
endfunction()

add_emulated_trainer(emulated)
include(planted_faults.cmake)

set(emulated ${CMAKE_CURRENT_BINARY_DIR}/emulated)

add_executable(device_json device_json.cpp)
target_include_directories(device_json SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})
target_link_libraries(device_json PRIVATE ${CUDNN_LIBRARY})

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(cuda_tests ${test_sources} ${backend_dir}/watchdog.cpp)
compile_by_folder(cuda_tests)
target_include_directories(cuda_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_tests PRIVATE test_support e2e_support)
target_compile_definitions(cuda_tests PRIVATE EMULATION_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_each_test_case(cuda ENVIRONMENT TRAINER_TEST_BINARY=${emulated}/trainer ${with_driver})

# What scripts/gpu-check.sh runs on a real GPU.
add_custom_target(gpu_check_programs)
add_dependencies(gpu_check_programs trainer trainer_cuda ops_tests e2e_tests cuda_tests device_json)

function(add_emulated_test name environment)
  add_test(NAME "cuda/${name}" COMMAND ${ARGN})
  set_tests_properties("cuda/${name}" PROPERTIES LABELS cuda TIMEOUT 1800 FAIL_REGULAR_EXPRESSION "assertions: +0 "
    ENVIRONMENT "TRAINER_TEST_BINARY=${emulated}/trainer;TRAINER_TEST_MODULE=${emulated}/libtrainer_cuda.so;${environment}"
    ${with_driver})
endfunction()

foreach(order forward reversed)
  add_emulated_test("the op table in ${order} order" EMULATED_ORDER=${order} ops_tests --source-file=*backend_test*)
endforeach()
add_emulated_test("PyTorch's fixtures" "TRAINER_TEST_OVERRIDES=device=cuda" e2e_tests --source-file=*pytorch_test*)
add_emulated_test("PyTorch's fixtures in graphs" "TRAINER_TEST_OVERRIDES=device=cuda train.cuda_graph=true;EMULATED_ORDER=reversed"
  e2e_tests --source-file=*pytorch_test*)
add_emulated_test("updates and precision" "TRAINER_TEST_OVERRIDES=device=cuda"
  e2e_tests --source-file=*updates_test*,*precision_test*)
add_emulated_test("own files" "TRAINER_TEST_OVERRIDES=device=cuda train.cuda_graph=true"
  e2e_tests --test-case=segmentation*,*mix*,predict*)
add_emulated_test("the profile" "TRAINER_TEST_OVERRIDES=device=cuda" e2e_tests --test-case=*profile*)
add_emulated_test("long runs" "TRAINER_TEST_OVERRIDES=device=cuda" e2e_tests --source-file=*long_runs_test*)
