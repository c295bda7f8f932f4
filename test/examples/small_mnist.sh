# For the tests of the examples to source. It moves to a temporary folder, and makes the data set `good` there.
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
