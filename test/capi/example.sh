#!/usr/bin/env bash
# usage: example.sh REEL_C_FILES TRAIN_FROM_C. The example learns, saves what it has learnt, and names a missing file.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
${MESON_EXE_WRAPPER:-} "$1" "$folder"
example() { ${MESON_EXE_WRAPPER:-} "$2" "$folder/$1" "$folder/xor.npz" "$folder/tuned.onnx"; }

grep -E '^loss 0\.0[01]' <<<"$(example xor.onnx "$2")"
grep -E '^loss 0\.000' <<<"$(example tuned.onnx "$2")"
if message=$(example absent.onnx "$2" 2>&1); then exit 1; fi
grep 'absent.onnx: ' <<<"$message"
