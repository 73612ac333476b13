#!/usr/bin/env bash
# optional.sh INGOT_BUILD_DIRECTORY
# Looks for an installed Ingot on machines that lack what it needs. CUDACXX names a working nvcc.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/installed" >/dev/null
cd "$scratch"
mkdir project
cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(optional LANGUAGES NONE)
find_package(ingot ${HOW} NO_DEFAULT_PATH PATHS "${CMAKE_SOURCE_DIR}/../installed")
if(ingot_FOUND OR TARGET ingot::ingot)
  message(FATAL_ERROR "Ingot was found")
endif()
END

configure() {
  rm -rf build
  cmake -S project -B build --no-warn-unused-cli "$@" >log 2>&1
}
fail() {
  echo "$1" && cat log && exit 1
}

# check CAUSE OPTION...: on the machine that the options describe, only a required Ingot is an error.
check() {
  configure -DHOW=QUIET "${@:2}" || fail "QUIET failed"
  if grep -vE '^(-- (Configuring done|Generating done|Build files)|Not searching for unused)' log; then fail "QUIET was not quiet"; fi
  configure "${@:2}" || fail "An optional search failed"
  if configure -DHOW=REQUIRED "${@:2}"; then fail "REQUIRED did not fail"; fi
  grep -q "Ingot needs $1" log || fail "REQUIRED did not give the cause"
}

# Searches under an empty root find no nvcc.
mkdir empty
check 'a CUDA toolkit' -DCMAKE_FIND_ROOT_PATH="$scratch/empty" -DCMAKE_FIND_ROOT_PATH_MODE_{PROGRAM,LIBRARY,INCLUDE}=ONLY \
  -DCMAKE_MAKE_PROGRAM="$(command -v make)"
check CCCL -DCUDAToolkit_ROOT="${CUDACXX%/bin/nvcc}" -DCUDAToolkit_rt_LIBRARY=rt -DCMAKE_DISABLE_FIND_PACKAGE_CCCL=ON
