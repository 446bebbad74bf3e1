# One target per folder. A folder uses only those listed above it.
function(trainer_library name)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(TRANSFORM ARG_USES PREPEND trainer_)
  add_library(trainer_${name} STATIC ${sources})
  compile_by_folder(trainer_${name})
  target_include_directories(trainer_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(trainer_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# Later versions of these put their targets in a namespace.
set(yaml_cpp $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
set(onnx_proto $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)

trainer_library(base PRIVATE hwy::hwy Iconv::Iconv PkgConfig::utf8proc PkgConfig::xxhash Threads::Threads)
target_link_libraries(trainer_base PUBLIC fmt::fmt)
trainer_library(tensor USES base)
trainer_library(config USES base PRIVATE ${yaml_cpp} nlohmann_json::nlohmann_json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS config/keys.yaml)
file(READ config/keys.yaml keys_yaml)
file(CONFIGURE OUTPUT config/keys.yaml.inc CONTENT "R\"yaml(@keys_yaml@)yaml\"\n" @ONLY)
target_include_directories(trainer_config PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/config)

trainer_library(http USES base PRIVATE CURL::libcurl)
trainer_library(hub USES config http PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json)
trainer_library(jinja USES base PRIVATE nlohmann_json::nlohmann_json PkgConfig::utf8proc)

add_library(trainer_kernels INTERFACE)

trainer_library(launch USES base PRIVATE PkgConfig::hwloc)
target_compile_definitions(trainer_launch PRIVATE TRAINER_MPIEXEC="${MPIEXEC_EXECUTABLE}")
trainer_library(comm USES launch PRIVATE MPI::MPI_CXX)
trainer_library(formats USES tensor PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::xxhash PkgConfig::zip
  GIF::GIF PNG::PNG PkgConfig::jpeg PkgConfig::tiff PkgConfig::webp PkgConfig::webpdemux PkgConfig::exif
  PkgConfig::isal protobuf::libprotobuf ${onnx_proto})
# This file holds the whole of stb_image, with its macros.
set_source_files_properties(formats/images/bmp.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(STB_INCLUDE_DIR)
  target_include_directories(trainer_formats SYSTEM PRIVATE ${STB_INCLUDE_DIR})
else()
  message(WARNING "Building without a reader of BMP files: stb_image.h is missing; see docs/installing.md")
endif()
trainer_library(tokenizer USES formats hub jinja PRIVATE nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc)
trainer_library(graph USES tensor kernels)
trainer_library(data USES kernels tokenizer PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
trainer_library(nn USES data graph PRIVATE nlohmann_json::nlohmann_json)
trainer_library(exported USES nn)
trainer_library(models USES exported PRIVATE nlohmann_json::nlohmann_json)
trainer_library(metrics USES comm config tensor)
trainer_library(optim USES config graph metrics)
trainer_library(schema USES models PRIVATE nlohmann_json::nlohmann_json)
trainer_library(runtime USES config graph PRIVATE ${CMAKE_DL_LIBS})
trainer_library(compiler USES runtime)
trainer_library(cpu USES comm runtime PRIVATE DNNL::dnnl hwy::hwy OpenMP::OpenMP_CXX)
# Neither errno nor floating-point traps are used, and both keep loops from vectorising.
target_compile_options(trainer_cpu PRIVATE -fno-math-errno -fno-trapping-math)
# Highway includes this file again for each instruction set.
set_source_files_properties(cpu/simd/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# These are bound by the arithmetic of exp, and nothing needs their bits to be the same on every processor.
set_source_files_properties(cpu/attention.cpp cpu/fused_elementwise.cpp PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast SKIP_UNITY_BUILD_INCLUSION ON)

trainer_library(settings USES data models optim runtime)
trainer_library(init USES settings PRIVATE nlohmann_json::nlohmann_json)
trainer_library(interop USES compiler nn)
trainer_library(state USES comm data nn optim runtime PRIVATE nlohmann_json::nlohmann_json)
trainer_library(run USES comm settings state PRIVATE nlohmann_json::nlohmann_json)
trainer_library(sweep USES run PRIVATE nlohmann_json::nlohmann_json)
trainer_library(report USES sweep PRIVATE OpenSSL::Crypto)
trainer_library(engine USES comm compiler settings state PRIVATE nlohmann_json::nlohmann_json)
trainer_library(train USES engine run PRIVATE nlohmann_json::nlohmann_json)
trainer_library(predict USES data metrics nn)
trainer_library(commands USES interop predict report train PRIVATE nlohmann_json::nlohmann_json)

foreach(hot base tensor formats data metrics cpu)
  target_compile_options(trainer_${hot} PRIVATE $<$<CONFIG:Release>:-O3>)
endforeach()
foreach(cold http hub launch graph exported models optim schema compiler settings init interop state run sweep report engine train commands)
  target_compile_options(trainer_${cold} PRIVATE ${TRAINER_COLD})
endforeach()
