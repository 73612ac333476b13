# Compiles the C++ of the README and of docs/, so that the manual cannot drift from the library. In the two templates
# here, @page_md@ stands for the snippets of page.md, and the code around it declares what they take for granted.

# A page as statements. Its prose becomes raw strings, so that an error names the page's own line.
function(snippets_of page text result)
  string(ASCII 1 fence) # One character, since a snippet may hold single backticks.
  string(REPLACE "```" "${fence}" text "${text}")
  string(REGEX REPLACE "${fence}cpp([^${fence}]*)${fence}" ")page\");\\1static_assert(R\"page(" text "${text}")
  set(${result} "\n#line 1 \"${page}\"\nstatic_assert(R\"page(${text})page\");\n" PARENT_SCOPE)
endfunction()

# The code in the middle column of a page's three-column tables, as statements.
function(table_entries_of page text result)
  string(REGEX REPLACE "[];[]" "" text "${text}") # They would break CMake's lists, and no entry has one.
  string(REGEX MATCHALL "\n\\|[^|\n]+\\| `[^|\n]+\\|[^|\n]+\\|" rows "${text}")
  list(TRANSFORM rows REPLACE "\n\\|[^|]+\\|([^|]+)\\|.*" "\\1")
  string(REGEX MATCHALL "`[^`]+`" entries "${rows}")
  if(NOT entries)
    message(FATAL_ERROR "${page} has no table of snippets")
  endif()
  list(TRANSFORM entries REPLACE "`(.+)`" "static_cast<void>(\\1)")
  list(JOIN entries ";\n" entries)
  set(${result} "${entries};" PARENT_SCOPE)
endfunction()

file(READ snippets.cpp.in host_template)
file(READ snippets.cu.in device_template)
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  file(READ "${page}" text)
  if(text MATCHES "```cpp" AND NOT "${host_template}${device_template}" MATCHES "@${name}_md@")
    message(FATAL_ERROR "Nothing compiles the snippets of ${page}: name it in a template in ${CMAKE_CURRENT_LIST_DIR}")
  endif()
  snippets_of("${page}" "${text}" ${name}_md)
  if(name STREQUAL "numpy")
    table_entries_of("${page}" "${text}" numpy_tables)
  endif()
endforeach()

configure_file(snippets.cpp.in snippets.cpp @ONLY)
add_library(ingot_host_snippets OBJECT "${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp")
target_link_libraries(ingot_host_snippets PRIVATE ingot::prebuilt)
ingot_warnings(ingot_host_snippets)
target_compile_options(ingot_host_snippets PRIVATE -Wno-unused)
if(TARGET ingot::mpi)
  target_link_libraries(ingot_host_snippets PRIVATE ingot::mpi)
  target_compile_definitions(ingot_host_snippets PRIVATE WITH_MPI)
endif()
if(TARGET ingot::npz)
  target_link_libraries(ingot_host_snippets PRIVATE ingot::npz)
  target_compile_definitions(ingot_host_snippets PRIVATE WITH_NPZ)
endif()

if(INGOT_BUILD_DEVICE_TESTS)
  # PTX is as far as nvcc need go to check every line.
  configure_file(snippets.cu.in snippets.cu @ONLY)
  add_library(ingot_device_snippets OBJECT "${CMAKE_CURRENT_BINARY_DIR}/snippets.cu")
  set_target_properties(ingot_device_snippets PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 90-virtual)
  target_include_directories(ingot_device_snippets SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
  target_link_libraries(ingot_device_snippets PRIVATE ingot::prebuilt)
endif()
