# Defines ingot::mpi and ingot::nccl where MPI and NCCL are found. The installed package runs this file too, so the
# answer depends on the consumer's machine and not on the one that installed Ingot.

get_property(ingot_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT TARGET ingot::mpi AND "CXX" IN_LIST ingot_languages) # FindMPI needs the language.
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    add_library(ingot::mpi INTERFACE IMPORTED GLOBAL)
    target_link_libraries(ingot::mpi INTERFACE ingot::ingot MPI::MPI_CXX)
  endif()
endif()

if(NOT TARGET ingot::nccl)
  set(ingot_nccl_hints ${NCCL_ROOT} $ENV{NCCL_ROOT} "${CUDAToolkit_BIN_DIR}/..")
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${ingot_nccl_hints} PATH_SUFFIXES include)
  # Python's wheels of NCCL hold only the versioned name.
  find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${ingot_nccl_hints} PATH_SUFFIXES lib lib64)
  mark_as_advanced(NCCL_INCLUDE_DIR NCCL_LIBRARY)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    add_library(ingot::nccl INTERFACE IMPORTED GLOBAL)
    target_include_directories(ingot::nccl INTERFACE "${NCCL_INCLUDE_DIR}")
    target_link_libraries(ingot::nccl INTERFACE ingot::ingot "${NCCL_LIBRARY}")
  endif()
endif()
