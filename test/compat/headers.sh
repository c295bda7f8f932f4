#!/bin/bash
# Usage: headers.sh [FLAG...]. Compiles each public header on its own, which a unity build never does. CXX names the
# compiler, and may start with ccache.
set -euo pipefail
cd "$(dirname "$0")/../.."
flags=(-std=c++20 -Wall -Wextra -Werror -DOMPI_SKIP_MPICXX "$@")
for folder in */include */*/include; do [[ -d $folder/reel ]] && flags+=("-I$folder"); done
headers=$(git ls-files '*/include/reel/*.hpp' | sed 's|.*/include/||')
# These include another library's headers, and are left out where that is not installed.
for optional in mpi:reel/mpi.hpp eigen3:reel/eigen.hpp; do
  if includes=$(pkg-config --cflags "${optional%:*}" 2>/dev/null); then
    read -ra more <<<"${includes//-I/-isystem}"
    flags+=("${more[@]}")
  else
    headers=$(grep -vx "${optional#*:}" <<<"$headers")
  fi
done
read -ra compiler <<<"${CXX:-c++}"
xargs -P "${JOBS:-$(nproc)}" -I HEADER "${compiler[@]}" "${flags[@]}" -include HEADER -x c++ -c /dev/null -o /dev/null <<<"$headers"
echo "$(wc -l <<<"$headers") headers compile on their own"
