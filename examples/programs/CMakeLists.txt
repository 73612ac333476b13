# Each program is built twice, and only on request: for the GPU by the target ingot_programs, and as plain C++ on host
# arrays by ingot_host_programs.

add_custom_target(ingot_programs)
add_custom_target(ingot_host_programs)

file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  # A source file has one language, so the host's build includes it from another.
  file(CONFIGURE OUTPUT ${name}_host.cpp CONTENT "#include \"${source}\"\n")
  add_executable(ingot_program_${name} EXCLUDE_FROM_ALL "${source}")
  add_executable(ingot_program_${name}_host EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}_host.cpp")
  add_dependencies(ingot_programs ingot_program_${name})
  add_dependencies(ingot_host_programs ingot_program_${name}_host)
  foreach(program IN ITEMS ${name} ${name}_host)
    set_target_properties(ingot_program_${program} PROPERTIES OUTPUT_NAME ${program})
    target_link_libraries(ingot_program_${program} PRIVATE ingot::prebuilt)
    target_compile_options(ingot_program_${program} PRIVATE "$<$<CONFIG:>:-O1>")
    ingot_warnings(ingot_program_${program})
  endforeach()
endforeach()
