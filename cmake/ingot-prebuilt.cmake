# Defines ingot::prebuilt: Ingot with its plain host code compiled once, by the consumer's own compiler and flags. It is
# built only if something links it. The installed package runs this file too.

get_property(ingot_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT TARGET ingot::prebuilt AND ("CXX" IN_LIST ingot_languages OR "CUDA" IN_LIST ingot_languages))
  add_library(ingot_prebuilt STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/ingot-prebuilt.cpp")
  if(NOT "CXX" IN_LIST ingot_languages)
    set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/ingot-prebuilt.cpp" PROPERTIES LANGUAGE CUDA)
  endif()
  set_target_properties(ingot_prebuilt PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(ingot_prebuilt PRIVATE ingot::ingot)

  # Imported, so that a project can export a target that links it.
  add_library(ingot::prebuilt INTERFACE IMPORTED GLOBAL)
  target_compile_definitions(ingot::prebuilt INTERFACE INGOT_PREBUILT)
  target_link_libraries(ingot::prebuilt INTERFACE ingot_prebuilt ingot::ingot)
endif()
unset(ingot_languages)
