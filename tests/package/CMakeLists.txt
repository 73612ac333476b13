# Ingot inside other people's builds.

cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_directory)
list(JOIN CMAKE_CUDA_ARCHITECTURES "$<SEMICOLON>" architectures)
set(tools "${CMAKE_COMMAND}" -E env --modify "PATH=path_list_prepend:${cmake_directory}"
          "CXX=${CMAKE_CXX_COMPILER}" "CUDACXX=${CMAKE_CUDA_COMPILER}")

function(consumer_command result way)
  set(${result} ${tools} bash "${CMAKE_CURRENT_SOURCE_DIR}/consume.sh" ${way} "${PROJECT_BINARY_DIR}" "${architectures}"
      PARENT_SCOPE)
endfunction()

if(INGOT_INSTALL)
  consumer_command(command archive)
  add_test(NAME "package: a C++ project finds a CPack archive" COMMAND ${command})
  add_test(NAME "package: Ingot is optional where CUDA is missing"
           COMMAND ${tools} bash "${CMAKE_CURRENT_SOURCE_DIR}/optional.sh" "${PROJECT_BINARY_DIR}")
  foreach(way find_package FetchContent add_subdirectory copied_headers)
    consumer_command(command ${way})
    ingot_add_integration_test("package: a CUDA project gets Ingot by ${way}" ${command})
  endforeach()
endif()

add_subdirectory(headers)
add_subdirectory(linking EXCLUDE_FROM_ALL)

add_executable(ingot_name_lookup EXCLUDE_FROM_ALL name_lookup.cu)
target_link_libraries(ingot_name_lookup PRIVATE ingot::ingot)
ingot_warnings(ingot_name_lookup)
add_dependencies(ingot_integration ingot_name_lookup)
ingot_add_integration_test("package: names resolve beside std, thrust and a user's own" ingot_name_lookup)

list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_headers)
ingot_add_integration_test("package: the examples of 0.2.0 build"
                           bash "${CMAKE_CURRENT_SOURCE_DIR}/released_examples.sh" ${ingot_nvcc} ${mpi_headers})

ingot_add_integration_test("package: CUDA 12.4" bash "${CMAKE_CURRENT_SOURCE_DIR}/oldest_toolkit.sh")
