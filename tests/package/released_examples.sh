#!/usr/bin/env bash
# released_examples.sh NVCC_COMMAND...
# Compiles the examples of the last release, which are archived beside this file, against today's headers. They get only
# the upgrade steps of the changelog, as upgrade.patch if any apply. Today's examples are compiled in full elsewhere, so
# one that is still among them, letter for letter, only has its code checked.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
today=$here/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

tar xf "$here"/examples-*.tar.gz
if [[ -f $here/upgrade.patch ]]; then patch --strip=1 <"$here/upgrade.patch"; fi
shopt -s globstar
for source in examples/**/*.cu; do
  depth=(-c)
  if cmp --silent "$source" "$today/$source"; then depth=(-ptx -fdevice-syntax-only); fi
  "$@" -DINGOT_PREBUILT -arch=sm_90 "${depth[@]}" "$source" -o example.out
done
