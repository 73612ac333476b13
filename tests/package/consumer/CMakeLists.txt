# A user's project. WAY says how it gets Ingot, and INGOT from where.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

option(USE_NVCC "Compile the program with nvcc" ON)
if(USE_NVCC)
  enable_language(CUDA)
  set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
endif()

include(footprint.cmake)
describe_settings(settings_before)

if(WAY STREQUAL "find_package")
  find_package(CUDAToolkit REQUIRED)
  find_package(Thrust CONFIG REQUIRED HINTS "${CUDAToolkit_LIBRARY_DIR}/cmake") # As a project that already uses it has.
  thrust_create_target(Thrust)
  find_package(ingot 0.1 REQUIRED PATHS "${INGOT}" NO_DEFAULT_PATH)
elseif(WAY STREQUAL "archive")
  find_package(ingot 0.1 REQUIRED PATHS "${INGOT}" NO_DEFAULT_PATH)
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(ingot GIT_REPOSITORY "${INGOT}" GIT_TAG release)
  FetchContent_MakeAvailable(ingot)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory("${INGOT}" ingot)
endif()

check_footprint("${settings_before}")

# With nvcc, the program and a shared library of its own each link the prebuilt code.
add_executable(consumer main.cpp)
if(USE_NVCC)
  add_library(part SHARED part.cpp)
  target_link_libraries(part PRIVATE ingot::prebuilt)
  target_link_libraries(consumer PRIVATE ingot::prebuilt part)
  target_compile_definitions(consumer PRIVATE WITH_PART)
endif()
target_link_libraries(consumer PRIVATE ingot::ingot $<TARGET_NAME_IF_EXISTS:Thrust>)
if(TARGET CUDA::cublas OR TARGET ingot::linalg)
  target_link_libraries(consumer PRIVATE ingot::linalg)
endif()
