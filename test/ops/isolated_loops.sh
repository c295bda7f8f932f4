#!/usr/bin/env bash
# Fails if a build of the SIMD loops defines a function that code for another instruction set could define too: the
# linker keeps one copy of such a function, and an older processor would crash on the wrong one.
set -euo pipefail
for library in "$@"; do
  symbols=$(nm --defined-only --demangle "$library" | grep -E '^[0-9a-f]+ [TW] ')
  grep -q 'Loops<' <<<"$symbols" || { echo "$library has no loops"; exit 1; }
  if grep -vE 'reel_xsimd_|::get<\(reel::cpu_backend::Isa\)|__clang_call_terminate' <<<"$symbols"; then
    echo "$library shares the functions above"
    exit 1
  fi
done
