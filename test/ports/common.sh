# What the scripts of this folder share. They set `variant` first.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}
build=$root/build-$variant

say() { echo "dev: $*" >&2; }

set_up() {
  [[ -e $build/build.ninja ]] || meson setup "$build" "$root" -Dtests=enabled "$@"
}

# usage: cross_set_up SYSROOT CROSS-FILE OPTION...
cross_set_up() {
  set_up --cross-file "$1/sysroot.ini" --cross-file "$root/test/ports/$2" --wrap-mode=nodownload -Dmpi=disabled "${@:3}"
}

# Installs the newest releases of conda-forge's packages in a prefix, unless it is there.
conda_packages() {
  local prefix=$1
  shift
  [[ ! -e $prefix/complete ]] || return 0
  command -v micromamba >/dev/null || { say 'install micromamba, and run this again'; exit 1; }
  say "installing from conda-forge into $prefix: $*"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  touch "$prefix/complete"
}

# Sets `tools` to a prefix with zig, and with a Meson that knows zig's linker and clang-cl 19, which Debian's does not.
use_newer_tools() {
  tools=$cache/reel-ports
  conda_packages "$tools" zig=0.15 meson
  meson() { "$tools/bin/meson" "$@"; }
}

# usage: private_apt FOLDER OPTION...
# Sets `apt` to a command with package lists of its own, which needs no root and leaves the system as it is.
private_apt() {
  apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)" -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" "${@:2}")
  mkdir -p "$1/lists/partial"
  "${apt[@]}" update || say 'the package lists could not all be updated; going on with those at hand'
}

header_packages=(libxsimd-dev libeigen3-dev libxtensor-dev xtl-dev libprotozero-dev libfast-float-dev nlohmann-json3-dev
  libcli11-dev catch2)

# usage: debian_packages SYSROOT ARCHITECTURE PACKAGE...
# Unpacks Debian's packages into a folder, unless the same are there.
debian_packages() {
  local sysroot=$1 architecture=$2 package
  shift 2
  [[ $(cat "$sysroot/packages" 2>/dev/null) != "$*" ]] || return 0
  say "unpacking $architecture packages into $sysroot: $*"
  private_apt "$sysroot/apt" -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  (cd "$sysroot/apt" && "${apt[@]}" download "$@")
  for package in "$sysroot"/apt/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
  # Without the links to the shared libraries, which other packages hold, the static ones are taken.
  find "$sysroot" -xtype l -delete
  find "$sysroot" -maxdepth 3 -path "$sysroot/usr/include/*-linux-gnu" -exec cp -r '{}/.' "$sysroot/usr/include" ';'
  rm -r "${sysroot:?}/apt"
  printf "[constants]\nsysroot = '%s'\n" "$sysroot" >"$sysroot/sysroot.ini"
  echo "$*" >"$sysroot/packages"
}

# The libraries that are only headers, and Vulkan's headers, for a system that is not Linux.
portable_headers() {
  debian_packages "$1" amd64 "${header_packages[@]}" libvulkan-dev
  mkdir -p "$1/usr/lib/pkgconfig"
  rm -f "$1"/usr/lib/*-linux-gnu/pkgconfig/vulkan.pc
  find "$1/usr" -name '*.pc' ! -path "$1/usr/lib/pkgconfig/*" -exec mv '{}' "$1/usr/lib/pkgconfig" ';'
}
