#!/usr/bin/env bash
# released_examples.sh NVCC_COMMAND...
# Compiles the examples of each release, which are archived beside this file, against today's headers. One that is still
# in examples/ letter for letter, with its headers, is built there.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
today=$here/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

unchanged() {
  for file; do cmp --silent "$file" "$today/$file" || return 1; done
}

shopt -s globstar
for archive in "$here"/examples-*.tar.gz; do
  rm -rf examples
  tar xf "$archive"
  for source in examples/**/*.cu; do
    unchanged "$source" examples/**/*.hpp || "$@" -arch=sm_90 -c "$source" -o example.o
  done
done
