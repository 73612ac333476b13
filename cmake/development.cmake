# Settings and helpers for Ingot's own examples, tests and benchmarks. A consumer never runs this file.

enable_testing()
include(cmake/mpi-tests.cmake)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# enable_language both probes for a GPU and fills in the compiler's default, so look for the user's choice before it.
set(chosen_architectures "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
enable_language(CUDA)
set(for_a_gpu ON)
if(chosen_architectures STREQUAL "")
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "CUDA architectures" FORCE)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 90-real CACHE STRING "CUDA architectures" FORCE)
    set(for_a_gpu OFF)
  endif()
endif()
option(INGOT_BUILD_DEVICE_TESTS "Build the tests and examples that need a GPU" ${for_a_gpu})
if(INGOT_BUILD_TESTS AND NOT INGOT_BUILD_DEVICE_TESTS)
  if("$ENV{INGOT_REQUIRE_GPU}" STREQUAL "1")
    message(FATAL_ERROR "INGOT_REQUIRE_GPU=1, but the tests that need a GPU are off; pass -DINGOT_BUILD_DEVICE_TESTS=ON")
  endif()
  message(STATUS "Leaving out the tests that need a GPU; -DINGOT_BUILD_DEVICE_TESTS=ON builds them")
endif()

# One compiler for each core and 2 GiB of memory. A preset cannot compute, so its MAKEFLAGS read the count from a file.
include(ProcessorCount)
ProcessorCount(jobs)
cmake_host_system_information(RESULT memory_mib QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR jobs_in_memory "(${memory_mib} + 2047) / 2048")
if(jobs EQUAL 0 OR jobs GREATER jobs_in_memory)
  set(jobs ${jobs_in_memory})
endif()
file(WRITE "${PROJECT_BINARY_DIR}/jobs.txt" "${jobs}")
set_property(GLOBAL APPEND PROPERTY JOB_POOLS ingot_compile=${jobs})
set(CMAKE_JOB_POOL_COMPILE ingot_compile)

if(INGOT_BUILD_TESTS)
  add_compile_definitions(INGOT_ASSERTIONS)
endif()

# Turns on the project's warnings for a target, as errors under INGOT_WERROR.
function(ingot_warnings target)
  set(flags -Wall -Wextra -Wconversion -Wshadow)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${flags}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=$<JOIN:${flags},$<COMMA>>>")
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${INGOT_WERROR})
endfunction()

find_program(INGOT_MICROMAMBA micromamba)

# Installs packages from conda-forge. --no-deps keeps conda's libstdc++ out of a directory that ends up in the run path.
function(ingot_conda_install prefix)
  message(STATUS "Installing ${ARGN} from conda-forge")
  execute_process(
    COMMAND "${INGOT_MICROMAMBA}" create --yes --quiet --no-deps --override-channels --channel conda-forge
            --prefix "${prefix}" ${ARGN}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# ingot_find_or_fetch(<package> VERSION <oldest> TARGET <target> CONDA <spec> URL <archive>)
# Takes an installed copy, else conda-forge's if there is a micromamba, else builds the source archive.
macro(ingot_find_or_fetch package)
  cmake_parse_arguments(arg "" "VERSION;TARGET;CONDA;URL" "" ${ARGN})
  find_package(${package} ${arg_VERSION} CONFIG QUIET)
  if(NOT ${package}_FOUND AND INGOT_MICROMAMBA)
    set(conda_prefix "${PROJECT_BINARY_DIR}/_deps/${package}-conda")
    ingot_conda_install("${conda_prefix}" ${arg_CONDA})
    find_package(${package} CONFIG REQUIRED NO_DEFAULT_PATH PATHS "${conda_prefix}")
  elseif(NOT ${package}_FOUND)
    include(FetchContent)
    FetchContent_Declare(${package} URL ${arg_URL} SYSTEM)
    FetchContent_MakeAvailable(${package})
  endif()
  # Tells .ci/lint and bench/compile_time.py where the headers are.
  file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/${package}.includes"
       CONTENT "$<JOIN:$<TARGET_PROPERTY:${arg_TARGET},INTERFACE_INCLUDE_DIRECTORIES>,\n>\n")
endmacro()
