# Defines ingot::npz, for ingot/npz.hpp, where libzip is found. The installed package runs this file too.

if(NOT TARGET ingot::npz)
  # libzip's own CMake package fails where its command-line tools are not installed, as on Debian.
  find_path(LIBZIP_INCLUDE_DIR zip.h)
  find_library(LIBZIP_LIBRARY zip)
  mark_as_advanced(LIBZIP_INCLUDE_DIR LIBZIP_LIBRARY)
  if(LIBZIP_INCLUDE_DIR AND LIBZIP_LIBRARY)
    add_library(ingot::npz INTERFACE IMPORTED GLOBAL)
    target_include_directories(ingot::npz INTERFACE "${LIBZIP_INCLUDE_DIR}")
    target_link_libraries(ingot::npz INTERFACE ingot::ingot "${LIBZIP_LIBRARY}")
  endif()
endif()
