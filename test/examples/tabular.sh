#!/usr/bin/env bash
# Runs tabular on a table made here, saved as a German spreadsheet would: it must learn, and refuse bad input in one line.
# usage: tabular.sh PROGRAM DEVICE
set -euo pipefail
export LC_ALL=C
program=$(realpath "$1")
device=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() { echo "FAILED: $*"; exit 1; }

# The price takes a number, a category and the emptiness of a cell to predict. The band and the stars follow from it.
awk 'BEGIN {
  print "Flats;;;;;;\r\n\r\nname;area;town;floor;price;band;stars\r"
  split("Bern Genf Zug", towns)
  for (i = 1; i <= 400; ++i) {
    area = 30 + i * 37 % 101 + 0.5; town = 1 + i % 3; floor = i % 7 < 2 ? "" : i % 5
    price = 1000 + 3 * area + 150 * (town == 2) + 120 * (floor == "")
    line = "flat " i ";" area ";" towns[town] ";" floor ";" (i % 50 ? price : "") ";" (price > 1320 ? "dear" : "cheap") ";" (price > 1260) + (price > 1390)
    gsub(/\./, ",", line)
    print line "\r"
  }
}' >flats.csv

if [[ $device != cpu && ${REEL_TEST_VULKAN:-} != require ]]; then
  [[ $("$program" --device "$device" 2>&1) != *"--device $device"* ]] || exit 77
fi

# Runs with the flags after the second, and checks the score and its baseline, a and b.
learns() {
  local score=$1 condition=$2
  shift 2
  "$program" flats.csv --device "$device" --threads 1 --epochs 25 "$@" >out
  awk -v score="$score" '$2 == score { a = $3 + 0; b = $5; good = '"$condition"' } END { exit !good }' out || fail "$*: $(cat out)"
  ! grep -q '[1-9][0-9]* kernels fell back' out || fail "$*: $(cat out)"
}
learns RMSE 'a < b / 8' --target price --ignore band,stars
grep -q 'on 392 of 400 rows' out && grep -q 'column name is left out' out || fail "$(cat out)"
learns accuracy 'a > 0.9 && b < 0.7' --target Band --ignore price,stars
[[ $device == cpu ]] || exit 0
learns accuracy 'a > 0.85 && b < 0.6' --target stars --ignore price,band

refuses() {
  local fragment=$1 status=0
  shift
  "$program" --device cpu "$@" >out 2>err || status=$?
  [[ $status != 0 && $(wc -l <err) == 1 ]] && grep -qF -- "$fragment" err || fail "$*: status $status, and: $(cat err)"
}
refuses '--target' flats.csv
refuses "no column 'rent' among 'name', 'area'" flats.csv --target rent
refuses 'no classes to learn' flats.csv --target name
refuses 'none.csv: cannot open' none.csv --target price
sed '9s/;/;about /' flats.csv >typed.csv
refuses "typed.csv: line 9, column 2 ('area')" typed.csv --target price
"$program" typed.csv --device cpu --target price --skip-lines 9 --epochs 1 | grep 'of 399 rows' >/dev/null || fail '--skip-lines'
