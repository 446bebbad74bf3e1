find_package(doctest REQUIRED)
include(${doctest_DIR}/doctest.cmake)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC doctest::doctest trainer_formats PkgConfig::jpeg PNG::PNG)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS)
# Tests spend their time in the product, so optimising them would only slow the build.
target_compile_options(test_support PUBLIC -O0)

function(trainer_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  compile_by_folder(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
endfunction()

function(add_each_test_case name)
  # doctest passes when a name matches no case.
  doctest_discover_tests(${name}_tests TEST_PREFIX ${name}/
    PROPERTIES LABELS ${name} TIMEOUT 900 FAIL_REGULAR_EXPRESSION "assertions: +0 "
    SKIP_REGULAR_EXPRESSION "test skipped: " ${ARGN})
endfunction()

trainer_tests(unit trainer_commands trainer_cpu trainer_report trainer_schema nlohmann_json::nlohmann_json PkgConfig::zip)
target_compile_definitions(unit_tests PRIVATE FIXTURES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
  SEEDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds" READS_BMP=$<BOOL:${STB_INCLUDE_DIR}>)
add_each_test_case(unit)

add_executable(search_probe search_probe.cpp)
target_link_libraries(search_probe PRIVATE trainer_sweep)

add_executable(tokenizer_probe tokenizer_probe.cpp)
target_link_libraries(tokenizer_probe PRIVATE trainer_tokenizer nlohmann_json::nlohmann_json)

trainer_tests(ops trainer_cpu trainer_interop)
# The CUDA module calls back into the executable.
set_target_properties(ops_tests PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(ops_tests PRIVATE -Wl,--whole-archive trainer_base trainer_tensor -Wl,--no-whole-archive)
foreach(instruction_set baseline avx2 avx512)
  add_test(NAME "ops/up to ${instruction_set}" COMMAND ops_tests)
  set_tests_properties("ops/up to ${instruction_set}"
    PROPERTIES LABELS ops TIMEOUT 900 ENVIRONMENT TRAINER_MAX_ISA=${instruction_set})
endforeach()

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(e2e_support OBJECT ${harness_sources})
compile_by_folder(e2e_support)
target_link_libraries(e2e_support PUBLIC test_support trainer_launch nlohmann_json::nlohmann_json)
target_compile_definitions(e2e_support PRIVATE
  TRAINER_BINARY="$<TARGET_FILE:trainer>" MPIEXEC="${MPIEXEC_EXECUTABLE}" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(e2e_support trainer)

trainer_tests(e2e e2e_support)
add_each_test_case(e2e ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)

function(add_script_test folder name)
  add_test(NAME "${folder}/${name}" COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties("${folder}/${name}" PROPERTIES LABELS ${folder} TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()

add_script_test(resilience "twelve kills" ./soak.sh $<TARGET_FILE:trainer> 12)
add_script_test(resilience "signals and failing ranks" ./signals.sh $<TARGET_FILE:trainer>)
add_script_test(resilience "a killed sweep" ./sweeps.sh $<TARGET_FILE:trainer>)
add_script_test(resilience "launches side by side" ./launches.sh $<TARGET_FILE:trainer> 80 16)
add_script_test(resilience "renamed and deleted directories" ./directories.sh $<TARGET_FILE:trainer>)
add_executable(without resilience/without.cpp)
add_script_test(resilience "limited file systems" ./file_systems.sh $<TARGET_FILE:trainer> $<TARGET_FILE:without>)
add_script_test(resilience "a private SLURM" ./in_namespaces.sh ./slurm.sh $<TARGET_FILE:trainer>)
add_script_test(resilience "failing disks" ./in_namespaces.sh ./disks.sh $<TARGET_FILE:trainer>)
add_script_test(resilience "across hosts" ./in_namespaces.sh ./hosts.sh $<TARGET_FILE:trainer>)

add_script_test(project "the order of folders" ./folders.sh)
add_script_test(project "the config reference"
  sh -c "\"$0\" schema --markdown | diff -u ../../docs/reference.md -" $<TARGET_FILE:trainer>)
add_script_test(project "the quick start's packages" ./packages.sh ${CMAKE_COMMAND} ${CMAKE_CXX_COMPILER})
add_script_test(project "the oldest versions" ./versions.sh ${CMAKE_COMMAND} ${CMAKE_CXX_COMPILER})
add_script_test(project "an installed tree" ./installed.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
add_script_test(project "the package" ./package.sh ${CMAKE_CPACK_COMMAND} ${PROJECT_BINARY_DIR})

add_subdirectory(fuzz)
if(TRAINER_HAS_CUDA)
  add_subdirectory(cuda)
endif()
