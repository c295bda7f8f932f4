#!/usr/bin/env bash
# Runs the example as a user would, on a small data set made here: it must learn, repeat itself, and refuse bad input in one line.
set -euo pipefail
program=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() { echo "FAILED: $*"; exit 1; }

# 100 images. One of class k is black but for its rows 2k and 2k + 1.
mkdir good
for part in train t10k; do
  printf '\0\0\10\3\0\0\0\144\0\0\0\34\0\0\0\34' >"good/$part-images-idx3-ubyte"
  printf '\0\0\10\1\0\0\0\144' >"good/$part-labels-idx1-ubyte"
done
for class in {0..9}; do
  head -c $((class * 56)) /dev/zero
  head -c 56 /dev/zero | tr '\0' '\377'
  head -c $((728 - class * 56)) /dev/zero
done >ten
for _ in {1..10}; do
  tee -a good/train-images-idx3-ubyte <ten >>good/t10k-images-idx3-ubyte
  printf '\0\1\2\3\4\5\6\7\10\11' | tee -a good/train-labels-idx1-ubyte >>good/t10k-labels-idx1-ubyte
done
gzip good/t10k-*

train() { "$program" --data good --device cpu "$@" | tail -n 1; }
[[ $(train --epochs 20) == 'test accuracy 1.0000' ]] || fail 'it did not learn'
train --steps 2 --threads 1 --save one >/dev/null
train --steps 2 --threads 3 --save three >/dev/null
train --steps 2 --seed 1 --save other >/dev/null
cmp one three || fail 'the thread count changed the weights'
! cmp -s one other || fail 'the seed changed nothing'
"$program" --help | grep -q -- --epochs || fail '--help lacks a flag'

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

status=0
"$program" --data good --device gpu 2>err || status=$?
[[ $status == 2 && $(wc -l <err) == 1 ]] && grep -q -- "--device.*'gpu'" err || fail "--device gpu: status $status, and: $(cat err)"
