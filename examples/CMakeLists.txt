# Every .cu file here is a program that checks its own answer, and so a test too. Exit status 77 reports a skip.
# Without a GPU, quickstart runs on host arrays, and tests/runtime checks what doctor says.

file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(ingot_example_${name} "${source}")
  set_target_properties(ingot_example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(ingot_example_${name} PRIVATE ingot::prebuilt)
  target_compile_options(ingot_example_${name} PRIVATE "$<$<CONFIG:>:-O2>")
  ingot_warnings(ingot_example_${name})
  if(INGOT_BUILD_DEVICE_TESTS OR name STREQUAL "quickstart")
    add_test(NAME "example: ${name}" COMMAND ingot_example_${name})
    set_tests_properties("example: ${name}" PROPERTIES SKIP_RETURN_CODE 77)
  elseif(INGOT_BUILD_TESTS AND NOT name STREQUAL "doctor")
    set_target_properties(ingot_example_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

# pytorch/run.py builds and runs that example. Its operator needs no PyTorch, so the tests compile it.
if(INGOT_BUILD_DEVICE_TESTS)
  add_library(ingot_example_capped_loss OBJECT pytorch/capped_loss.cu)
  target_link_libraries(ingot_example_capped_loss PRIVATE ingot::prebuilt)
  ingot_warnings(ingot_example_capped_loss)
endif()

add_subdirectory(mpi)
add_subdirectory(programs)

add_custom_target(ingot_run_demo COMMAND ingot_example_quickstart USES_TERMINAL)
