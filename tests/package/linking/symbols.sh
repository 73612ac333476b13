#!/usr/bin/env bash
# symbols.sh VERSION OBJECT LIBRARY
# Checks that all of Ingot's symbols carry its version, and that a shared library keeps its launches to itself.
set -euo pipefail
version=v${1//./_} object=$2 library=$3

symbols=$(nm --defined-only "$object")
grep -q "5ingot${#version}$version" <<<"$symbols"
if grep -P "N[KRO]*5ingot(?!${#version}$version)" <<<"$symbols"; then exit 1; fi

# A library with its own static CUDA runtime is the only one that knows its kernels.
launches=' _ZN5ingot\d+v[\d_]+detail\d+(launch_kernel|plan_for_gpu|start_on_gpu|map_kernel|staged_kernel)'
grep -qP "$launches" <<<"$(nm "$library")"
if nm --dynamic --defined-only "$library" | grep -P "$launches"; then exit 1; fi
