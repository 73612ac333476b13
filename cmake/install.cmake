# Installs the headers and a CMake package that holds no absolute path.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/ingot")
# A program written against one release works with every later one.
write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ingot TYPE INCLUDE)
install(TARGETS ingot EXPORT ingot-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT ingot-targets NAMESPACE ingot:: DESTINATION "${package_dir}")
install(FILES cmake/ingot-prebuilt.cmake cmake/ingot-prebuilt.cpp DESTINATION "${package_dir}")
install(FILES cmake/ingot-config.cmake cmake/ingot-toolkit.cmake cmake/ingot-linalg.cmake cmake/ingot-fft.cmake
              cmake/ingot-collectives.cmake cmake/ingot-npz.cmake "${PROJECT_BINARY_DIR}/ingot-config-version.cmake"
        DESTINATION "${package_dir}")
install(FILES LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "ingot-${PROJECT_VERSION}") # Headers suit every platform.
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/build/" "/\\.git(/|$)")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
