file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(trainer ${sources})
target_link_libraries(trainer PRIVATE trainer_report trainer_cpu CLI11::CLI11)
target_compile_definitions(trainer PRIVATE TRAINER_VERSION="${PROJECT_VERSION}")
# The CUDA module calls back into the executable.
set_target_properties(trainer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ENABLE_EXPORTS ON)
if(TARGET trainer_cuda)
  add_dependencies(trainer trainer_cuda)
endif()
