#!/usr/bin/env bash
# Runs inspect on files made here.
set -euo pipefail
program=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

prints() {
  local expected=$1 output
  shift
  output=$("$program" "$@" 2>&1 | tr -d '\n' | tr -s ' ') || true
  [[ $output == *"$expected"* ]] || { echo "FAILED: $*: $output"; exit 1; }
}
npy() { printf '\223NUMPY\1\0\100\0%-64s'"$3" "{'descr': '$1', 'fortran_order': False, 'shape': ($2,)}"; }

npy '>i2' 2 '\377\376\1\0' >short.npy
prints '"" int16 [2] -2 to 256' short.npy
npy '>i8' 1 '\177\377\377\377\377\377\377\377' >long.npy
prints '{"tensors": {"": {"dtype": "int64", "shape": [1], "values": [9223372036854775807]}}' --json long.npy
npy '>c8' 1 '\77\300\0\0\377\200\0\0' >complex.npy
prints '"shape": [1], "values": [[1.5, "-inf"]]' --json complex.npy

printf 'a "b";c\n1.234;y\n;x\n' >table.CSV
prints "inspect: table.CSV: line 2, column 1" table.CSV
prints '"a \"b\"" float64 [2] 1234 to 1234 (1 NaN)"c" int32 [2] 2 categories' --decimal , table.CSV
prints '"categories": ["x", "y"], "values": [1, 0]' --decimal . --json table.CSV

head -c 76 short.npy >cut.npy
prints 'inspect: cut.npy: the file is truncated' cut.npy
! "$program" cut.npy 2>/dev/null
