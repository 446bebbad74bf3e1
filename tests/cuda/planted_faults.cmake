# Builds the backend again with one fault each, for planted_faults_test.cpp to show that the doubles catch it.
#   plant(name COMPILE files... EDIT file old new [file old new...])
# @@ stands for a semicolon, which would split a list.
function(plant name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "COMPILE;EDIT")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}/source)
  set(edited)
  while(ARG_EDIT)
    list(POP_FRONT ARG_EDIT file old new)
    file(READ ${backend_dir}/${file} text)
    string(FIND "${text}" "${old}" found)
    if(found EQUAL -1)
      message(FATAL_ERROR "The fault ${name} cannot be planted: ${file} no longer has ${old}")
    endif()
    string(REPLACE "@@" ";" new "${new}")
    string(REPLACE "${old}" "${new}" text "${text}")
    file(CONFIGURE OUTPUT ${folder}/cuda/${file} CONTENT "@text@" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${backend_dir}/${file})
    list(APPEND edited ${file})
  endwhile()
  foreach(file IN LISTS ARG_COMPILE)
    if(NOT file IN_LIST edited)
      configure_file(${backend_dir}/${file} ${folder}/cuda/${file} COPYONLY)
    endif()
    if(file MATCHES "[.]cu$")
      set_source_files_properties(${folder}/cuda/${file} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${kernel_options}")
    endif()
  endforeach()
  list(TRANSFORM ARG_COMPILE PREPEND ${folder}/cuda/)
  add_emulated_trainer(${name} ${ARG_COMPILE})
  target_include_directories(${name}_module BEFORE PRIVATE ${folder})
  target_compile_options(${name}_module PRIVATE -O0 -w)
endfunction()

plant(batch_not_awaited COMPILE uploader.cpp EDIT uploader.cpp "slot.sent.hold(compute)" "")
plant(batch_overwritten COMPILE uploader.cpp EDIT uploader.cpp "taken_.hold(copy)" "")
plant(gradients_not_awaited COMPILE collective.cpp EDIT collectives.hpp "ready_.hold(stream_)" "")
plant(missing_barrier COMPILE statistics.cu EDIT strips.cuh "__syncthreads()" "")
plant(host_reads_device COMPILE backend.cpp EDIT backend.cpp
  "state_.compute.copy(bytes.data(), from, bytes.size(), cudaMemcpyDeviceToHost)"
  "state_.compute.synchronize(), std::copy_n(from, bytes.size(), bytes.data())")
# The schedule's factor, the one f64 input, is passed by value from inside the program that uses it.
plant(frozen_lr COMPILE backend.cpp program.cpp EDIT
  backend.cpp "if (bytes.size() <= SmallWrites::max_bytes) return"
  "if (variable.type.dtype == DType::f64) return void(set_lr = [=, this, lr = std::vector(bytes.begin(), bytes.end())]() -> void { state_.small_writes.add(to, lr)@@ state_.small_writes.flush()@@ })@@
   if (bytes.size() <= SmallWrites::max_bytes) return"
  program.hpp "/// With `replay`" "inline std::function<void()> set_lr@@\n///"
  program.cpp "StepIterator end) const {" "StepIterator end) const { if (set_lr) set_lr()@@")
# One rank leaves a tensor's last value out of the sum.
plant(mismatched_collective COMPILE nccl.cpp EDIT nccl.cpp
  "type.elements()" "type.elements() - (std::getenv(\"OMPI_COMM_WORLD_RANK\")[0] == '1')")
