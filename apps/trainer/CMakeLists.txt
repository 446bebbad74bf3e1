set(commit_file ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(trainer_commit BYPRODUCTS ${commit_file} VERBATIM COMMAND ${CMAKE_COMMAND}
  -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_file} -P ${PROJECT_SOURCE_DIR}/cmake/write_commit.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trainer ${sources} ${commit_file})
add_dependencies(trainer trainer_commit)
compile_by_folder(trainer)
target_compile_options(trainer PRIVATE ${TRAINER_COLD})
set_source_files_properties(${commit_file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(trainer PRIVATE trainer_commands trainer_init trainer_schema trainer_cpu CLI11::CLI11)
# The CUDA module calls back into the executable.
set_target_properties(trainer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ENABLE_EXPORTS ON)
if(TARGET trainer_cuda)
  add_dependencies(trainer trainer_cuda)
endif()

list(JOIN TRAINER_LIBRARIES ", " libraries)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS "TRAINER_VERSION=\"${PROJECT_VERSION}\";TRAINER_LIBRARIES=\"${libraries}\"")
