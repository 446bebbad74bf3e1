# `device: auto` looks for a driver, and cuDNN looks up the driver's functions by name. This libcuda has every name
# in the toolkit's stub. All but those in doubles/driver.c answer as the stub does, with CUDA_ERROR_STUB_LIBRARY.
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${CUDA_cuda_driver_LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " cu[A-Za-z0-9_]+" functions "${symbols}")
list(JOIN functions ") STUB(" functions)
file(CONFIGURE OUTPUT driver_stubs.c @ONLY CONTENT [[
static int stub(void) { return 34; }
#define STUB(name) int name(void) __attribute__((weak, alias("stub")));
STUB(@functions@)
]])

add_library(emulated_driver SHARED doubles/driver.c ${CMAKE_CURRENT_BINARY_DIR}/driver_stubs.c)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY driver)
# cuDNN loads NVRTC by name, so the toolkit must be on the path too.
set(with_driver ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/driver:${CUDAToolkit_LIBRARY_DIR})
