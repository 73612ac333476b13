# One small program, under the flags and compilers that other people's projects impose.

list(GET CMAKE_CUDA_ARCHITECTURES 0 architecture)
string(REGEX REPLACE "^([0-9]+).*" "sm_\\1" architecture "${architecture}")
set(nvcc "${CMAKE_CUDA_COMPILER}" -std=c++20 "-I${PROJECT_SOURCE_DIR}/include" -x cu -arch=${architecture})

# Builds the program with a command, and runs it.
function(add_build name)
  string(MAKE_C_IDENTIFIER "${name}" program)
  ingot_add_integration_test("builds: ${name}" sh -c [["$@" -o "$0" && "./$0"]] "${program}" ${ARGN}
                             "${CMAKE_CURRENT_SOURCE_DIR}/statements.cpp")
endfunction()

add_build("separate compilation" ${nvcc} -rdc=true)
add_build("a PyTorch extension" ${nvcc} --expt-relaxed-constexpr -D__CUDA_NO_HALF_OPERATORS__
          -D__CUDA_NO_HALF_CONVERSIONS__ -D__CUDA_NO_BFLOAT16_CONVERSIONS__ -D__CUDA_NO_HALF2_OPERATORS__)
add_build("beside a quick build" ${nvcc} -DWITH_QUICK_FILE "${CMAKE_CURRENT_SOURCE_DIR}/quick.cu")
add_build("with prebuilt host code" ${nvcc} -DINGOT_PREBUILT "${PROJECT_SOURCE_DIR}/include/ingot/prebuilt.hpp"
          -DWITH_PREBUILT_FILE "${CMAKE_CURRENT_SOURCE_DIR}/prebuilt.cu")

find_program(INGOT_CLANG clang++)
if(INGOT_CLANG)
  add_build("Clang under nvcc" ${nvcc} "-ccbin=${INGOT_CLANG}")
endif()

file(GLOB headers "${PROJECT_SOURCE_DIR}/include/ingot/*.hpp")
list(FILTER headers EXCLUDE REGEX "/(distributed|dlpack|linalg|mdspan|mpi|nccl|prebuilt|thrust)\\.hpp$")
list(TRANSFORM headers PREPEND "-include")
ingot_add_integration_test("builds: after complex.h" ${ingot_cxx} -std=gnu++20 -include complex.h ${headers}
                           -fsyntax-only "${CMAKE_CURRENT_SOURCE_DIR}/statements.cpp")
