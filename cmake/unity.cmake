# Most of a file's compile time goes to headers and templates that its neighbours use too. So the files of a folder and
# its subfolders are compiled as one unit, and their private names must differ.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRAINER_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()
