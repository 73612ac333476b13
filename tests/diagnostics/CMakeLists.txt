# Compiles each mistake in mistakes.cpp with the host compiler, unless its name starts with NVCC_ONLY, and some with nvcc.

set(source "${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
file(READ "${source}" text)
string(REGEX MATCHALL "if defined\\([A-Z0-9_]+" mistakes "${text}")
list(TRANSFORM mistakes REPLACE ".*\\(" "")

set(precompiled "${CMAKE_CURRENT_BINARY_DIR}/ingot.hpp")
file(CONFIGURE OUTPUT "${precompiled}" CONTENT "#include <ingot/ingot.hpp>\n")
add_test(NAME "diagnostics: Ingot precompiles" COMMAND ${ingot_cxx} -x c++-header "${precompiled}" -o "${precompiled}.gch")
set_tests_properties("diagnostics: Ingot precompiles" PROPERTIES FIXTURES_SETUP precompiled_ingot)

# nvcc takes ten times as long, so the ordinary run holds only one mistake with it, and the integration run
# the commonest others.
set(always_with_nvcc NVCC_ONLY_UNMARKED_FUNCTOR)
set(also_with_nvcc NO_MISTAKE HIGHER_RANK AXIS_OUT_OF_RANGE HOST_WITH_DEVICE FLOAT_INTO_INT ARRAY_AS_CONDITION
                   WRITE_TO_CONST TEMPORARY_INTO_NAMED_VIEW TOO_MANY_OPERATIONS CXX_17)

foreach(mistake IN LISTS mistakes)
  set(check "${CMAKE_COMMAND}" "-Dsource=${source}" -Dmistake=${mistake} -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake" --)
  set(cxx ${ingot_cxx} -fsyntax-only -include "${precompiled}")
  set(nvcc ${ingot_nvcc} -x cu -c -o ${mistake}.o)
  if(mistake STREQUAL CXX_17)
    set(cxx ${ingot_cxx} -fsyntax-only -std=c++17)
    list(TRANSFORM nvcc REPLACE "^-std=.*" -std=c++17)
  elseif(mistake STREQUAL NO_MISTAKE)
    set(nvcc ${ingot_nvcc} -x cu -ptx -fdevice-syntax-only -o ${mistake}.ptx)
  endif()

  if(NOT mistake MATCHES "^NVCC_ONLY")
    add_test(NAME "diagnostics: ${mistake}" COMMAND ${check} ${cxx})
    set_tests_properties("diagnostics: ${mistake}" PROPERTIES FIXTURES_REQUIRED precompiled_ingot)
  endif()
  if(mistake IN_LIST always_with_nvcc)
    add_test(NAME "diagnostics: ${mistake} with nvcc" COMMAND ${check} ${nvcc})
  elseif(mistake IN_LIST also_with_nvcc OR mistake MATCHES "^NVCC_ONLY")
    ingot_add_integration_test("diagnostics: ${mistake} with nvcc" ${check} ${nvcc})
  endif()
endforeach()
