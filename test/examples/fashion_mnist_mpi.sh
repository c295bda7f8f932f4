#!/usr/bin/env bash
# fashion_mnist_mpi.sh MPIRUN PROGRAM PLAIN: alone, the program must be the plain example; on two ranks it must learn.
set -euo pipefail
mpirun=$1 program=$(realpath "$2") plain=$(realpath "$3")
source "$(dirname "$0")/../mpi/launch.sh"
source "$(dirname "$0")/small_mnist.sh"

flags=(--data good --device cpu --threads 1 --batch-size 64)
"$plain" "${flags[@]}" --steps 2 --save plain | tail -n 1 >expected
"$program" "${flags[@]}" --steps 2 --save alone | tail -n 1 | cmp - expected || fail 'the last lines differ'
cmp plain alone || fail 'alone, it trains other weights than fashion-mnist'

launch 2 "$program" "${flags[@]}" --epochs 20 --checkpoint run --save two >out || fail "two ranks: $(cat out)"
[[ $(tail -n 1 out) == 'test accuracy 1.0000' && $(grep -c accuracy out) == 1 && -s two ]] || fail "two ranks: $(cat out)"
launch 3 "$program" "${flags[@]}" --epochs 20 --checkpoint run --save three >out || fail "three ranks: $(cat out)"
cmp two three || fail 'three ranks did not take up the checkpoint of two'
