# Ingot against NumPy's answers in cases/, which generate.py writes.

option(INGOT_DEVICE_CONFORMANCE "Also build the conformance suite for the GPU, which takes several minutes" OFF)

file(GLOB both CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp)
set_source_files_properties(cases.cpp PROPERTIES
  COMPILE_DEFINITIONS "INGOT_CONFORMANCE_CASES=\"${CMAKE_CURRENT_SOURCE_DIR}/cases\"")

ingot_add_catch_tests(ingot_conformance_host host cases.cpp promotion_host.cpp ${both})
# The sanitizers would double the longest compilation, whose code the unit tests run under them.
set_source_files_properties(typed_test.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

if(INGOT_DEVICE_CONFORMANCE)
  set(wrappers)
  foreach(source IN LISTS both)
    file(CONFIGURE OUTPUT "${source}.cu" CONTENT "#include \"conformance/${source}\"\n")
    list(APPEND wrappers "${CMAKE_CURRENT_BINARY_DIR}/${source}.cu")
  endforeach()
  ingot_add_catch_tests(ingot_conformance_device device cases.cpp ${wrappers})
  ingot_add_catch_tests(ingot_conformance_sizes device sizes_device.cu)
endif()
