#!/bin/bash
# Usage: headers.sh [FLAG...]. Compiles each public header on its own, which a unity build never does. CXX names the
# compiler, and may start with ccache.
set -euo pipefail
cd "$(dirname "$0")/../.."
flags=(-std=c++20 -Wall -Wextra -Werror "$@")
for folder in */include */*/include; do [[ -d $folder/reel ]] && flags+=("-I$folder"); done
headers=$(git ls-files '*/include/reel/*.hpp' | sed 's|.*/include/||')
if mpi_flags=$(pkg-config --cflags mpi 2>/dev/null); then
  read -ra mpi <<<"${mpi_flags//-I/-isystem} -DOMPI_SKIP_MPICXX"
  flags+=("${mpi[@]}")
else
  headers=$(grep -vx reel/mpi.hpp <<<"$headers")
fi
read -ra compiler <<<"${CXX:-c++}"
xargs -P "${JOBS:-$(nproc)}" -I HEADER "${compiler[@]}" "${flags[@]}" -include HEADER -x c++ -c /dev/null -o /dev/null <<<"$headers"
echo "$(wc -l <<<"$headers") headers compile on their own"
