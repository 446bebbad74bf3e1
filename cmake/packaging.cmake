# What `cmake --install` and CPack put where. No path is compiled in, so the tree can be moved.
install(TARGETS trainer DESTINATION bin COMPONENT program)
install(DIRECTORY configs DESTINATION share/trainer COMPONENT program)
install(PROGRAMS scripts/example_data.py scripts/slurm.sbatch scripts/sweep-loop.sh
  DESTINATION share/trainer/scripts COMPONENT program)
install(FILES scripts/completion.bash DESTINATION share/bash-completion/completions RENAME trainer COMPONENT program)
install(FILES README.md DESTINATION share/doc/trainer COMPONENT program)
install(DIRECTORY docs DESTINATION share/doc/trainer COMPONENT program)
# Left to itself, CPack would ignore the settings of a component that is the only one.
set(CPACK_COMPONENTS_ALL program)
if(TARGET trainer_cuda)
  list(APPEND CPACK_COMPONENTS_ALL cuda)
  install(TARGETS trainer_cuda DESTINATION lib/trainer COMPONENT cuda)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The trainer project" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trains neural networks from a YAML config")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME trainer)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "Data-parallel over MPI ranks, with PyTorch's numbers and exact resuming.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "ca-certificates, openmpi-bin")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "bash-completion, dataset-fashion-mnist")

# NVIDIA's libraries come from its own packages, conda or pip, so this one can depend on none of them.
set(CPACK_DEBIAN_CUDA_PACKAGE_NAME trainer-cuda)
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The CUDA backend. It needs CUDA ${CUDAToolkit_VERSION_MAJOR}, cuDNN 9 and NCCL 2.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "trainer (= ${PROJECT_VERSION})")
include(CPack)
