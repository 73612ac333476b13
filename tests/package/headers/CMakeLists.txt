# Compiles each header with no other of Ingot's before it.

set(warnings -Wall -Wextra -Wconversion -Wshadow -Werror)
set(cxx ${ingot_cxx} ${warnings})
foreach(directory IN LISTS DLPACK_INCLUDE_DIR MPI_CXX_INCLUDE_DIRS NCCL_INCLUDE_DIR LIBZIP_INCLUDE_DIR)
  list(APPEND cxx -idirafter "${directory}")
endforeach()

# Inner headers start from the commonest system headers, precompiled, which nearly halves the time. Public ones start
# from nothing.
set(system "${CMAKE_CURRENT_BINARY_DIR}/system.hpp")
set(names array atomic cmath memory mutex stdexcept string vector cuda_bf16.h cuda_fp16.h cuda_runtime_api.h)
list(TRANSFORM names REPLACE ".+" "#include <\\0>\n")
string(CONCAT text ${names})
file(CONFIGURE OUTPUT "${system}" CONTENT "${text}")
ingot_add_integration_test("headers: the system's precompile" ${cxx} -x c++-header "${system}" -o "${system}.gch")
set_tests_properties("headers: the system's precompile" PROPERTIES FIXTURES_SETUP precompiled_system)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include/ingot"
     "${PROJECT_SOURCE_DIR}/include/ingot/*.hpp")
foreach(optional mpi nccl)
  if(NOT TARGET ingot::${optional})
    list(FILTER headers EXCLUDE REGEX ${optional})
  endif()
endforeach()
if(NOT TARGET ingot::nccl)
  list(FILTER headers EXCLUDE REGEX "distributed/gpus")
endif()
if(NOT TARGET ingot::npz)
  list(FILTER headers EXCLUDE REGEX "npz|/zip_")
endif()

foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include <ingot/${header}>\n")
  if(header MATCHES "^backend/cuda/|_kernels|lapack|^thrust" AND NOT header MATCHES "^backend/cuda/(plan/|kernels/map)")
    ingot_add_integration_test("headers: ${header}"
                               ${ingot_nvcc} -Werror=all-warnings -x cu -arch=sm_90 -ptx -fdevice-syntax-only ${name}.cpp)
  elseif(header MATCHES "/")
    ingot_add_integration_test("headers: ${header}" ${cxx} -fsyntax-only -include "${system}" ${name}.cpp)
    set_tests_properties("headers: ${header}" PROPERTIES FIXTURES_REQUIRED precompiled_system)
  else()
    ingot_add_integration_test("headers: ${header}" ${cxx} -fsyntax-only ${name}.cpp)
  endif()
endforeach()
