#!/usr/bin/env bash
# Runs the example as a user would, on a small data set made here: it must learn, repeat itself, resume, and refuse bad input in one line.
set -euo pipefail
program=$(realpath "$1")
source "$(dirname "$0")/small_mnist.sh"

train() { "$program" --data good --device cpu "$@" | tail -n 1; }
[[ $(train --epochs 20 --save unbroken) == 'test accuracy 1.0000' ]] || fail 'it did not learn'
train --steps 2 --threads 1 --save one >/dev/null
train --steps 2 --threads 3 --save three >/dev/null
train --steps 2 --seed 1 --save other >/dev/null
cmp one three || fail 'the thread count changed the weights'
! cmp -s one other || fail 'the seed changed nothing'
"$program" --help | grep -q -- --epochs || fail '--help lacks a flag'

# Sends a signal once there is a new checkpoint, and prints the exit status. The output goes to a pipe with room
# for a few epochs' lines, so the program cannot finish first.
interrupted() {
  local status=0 page before
  page=$(getconf PAGESIZE) before=$(cksum run 2>&1)
  rm -f pipe && mkfifo pipe && exec 3<>pipe
  dd if=/dev/zero of=pipe bs="$page" oflag=nonblock 2>/dev/null
  head -c "$page" <&3 >/dev/null && head -c $((page - 600)) /dev/zero >&3
  "$program" --data good --device cpu --epochs 20 --checkpoint run --save resumed >pipe 3>&- &
  while [[ $(cksum run 2>&1) == "$before" ]] && kill -0 $!; do sleep 0.01; done
  kill "-$1" $!
  exec 4<pipe 3>&-
  tr -d '\0' <&4 >out
  wait $! 2>/dev/null || status=$?
  echo $status
}
[[ $(interrupted INT) == 130 && ! -e resumed ]] && grep -q 'stopped after' out || fail "Ctrl-C: $(cat out)"
[[ $(interrupted KILL) == 137 ]] && ! grep -q '^epoch 1 ' out || fail "kill -9: $(cat out)"
[[ $(train --epochs 20 --checkpoint run --save resumed) == 'test accuracy 1.0000' ]] || fail 'it did not resume'
cmp unbroken resumed || fail 'stopping and resuming changed the weights'

refuses() {
  local expected_status=$1 fragment=$2 status=0
  shift 2
  "$program" --device cpu --steps 1 "$@" >out 2>err || status=$?
  [[ $status == "$expected_status" && $(wc -l <err) == 1 && ! -s out ]] && grep -qF -- "$fragment" err ||
    fail "$*: status $status, and: $(cat out err)"
}
spoilt() { rm -rf bad && cp -r good bad; }

refuses 2 --bogus --data good --bogus
refuses 2 --epochs --data good --epochs 0
refuses 2 --epochs --data good --epochs two
refuses 2 --seed --data good --seed -1
refuses 2 --threads --data good --threads
refuses 2 'overwrite the checkpoint' --data good --checkpoint run --save ./run
refuses 1 'nowhere: there is no such folder' --data nowhere
refuses 1 'nowhere/weights: cannot write' --data good --save nowhere/weights
spoilt && rm bad/t10k-labels*
refuses 1 'bad/t10k-labels-idx1-ubyte: there is no such file' --data bad
spoilt && truncate -s 5000 bad/train-images-idx3-ubyte
refuses 1 'bad/train-images-idx3-ubyte: the file is truncated' --data bad
spoilt && truncate -s 100 bad/t10k-images-idx3-ubyte.gz
refuses 1 'bad/t10k-images-idx3-ubyte.gz: the file is truncated' --data bad
spoilt && cp bad/train-labels-idx1-ubyte bad/train-images-idx3-ubyte
refuses 1 'bad/train-images-idx3-ubyte: it holds uint8 [100]; expected images' --data bad
spoilt && echo 'label,pixel1' >bad/train-labels-idx1-ubyte
refuses 1 'bad/train-labels-idx1-ubyte: it is not an IDX file' --data bad

cp one weights
! "$program" --data good --checkpoint weights >out 2>err && grep -q 'weights: .* not a checkpoint' err && cmp one weights ||
  fail "weights as a checkpoint: $(cat err)"

status=0
"$program" --data good --device gpu 2>err || status=$?
[[ $status == 2 && $(wc -l <err) == 1 ]] && grep -q -- "--device.*'gpu'" err || fail "--device gpu: status $status, and: $(cat err)"
