# Gives a sysroot the libraries that reel-io links on Windows. It needs common.sh.

# Debian has no builds of these for MinGW, so they are made from its sources, as static libraries.
build_from_source() {
  local sysroot=$1 work=$1/sources name
  mkdir -p "$work"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sort -u >"$work/sources.list"
  private_apt "$work" -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
  (cd "$work" && "${apt[@]}" source libpng1.6 libjpeg-turbo libzip)
  local -A options=(
    [libpng1.6]='-DPNG_SHARED=OFF -DPNG_TESTS=OFF -DPNG_EXECUTABLES=OFF'
    [libjpeg-turbo]='-DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF'
    [libzip]='-DBUILD_SHARED_LIBS=OFF -DENABLE_WINDOWS_CRYPTO=OFF -DBUILD_TOOLS=OFF -DBUILD_REGRESS=OFF -DBUILD_EXAMPLES=OFF -DBUILD_DOC=OFF'
  )
  for name in "${!options[@]}"; do
    # shellcheck disable=SC2086
    cmake -G Ninja -Wno-dev --no-warn-unused-cli -S "$work/$name"-*/ -B "$work/build-$name" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=x86_64 \
      -DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix -DCMAKE_FIND_ROOT_PATH=/usr/x86_64-w64-mingw32 \
      -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/usr \
      -DCMAKE_INSTALL_LIBDIR=/usr/lib ${options[$name]}
    DESTDIR=$sysroot cmake --build "$work/build-$name" --target install
  done
  rm -r "$work"
}

# usage: describe_library SYSROOT NAME VERSION LINK-FLAGS
describe_library() {
  printf 'Name: %s\nDescription: %s\nVersion: %s\nLibs: %s\n' "$2" "$2" "$3" "$4" >"$1/usr/lib/pkgconfig/$2.pc"
}

windows_libraries() {
  local sysroot=$1
  [[ ! -e $sysroot/linkable ]] || return 0
  "$root/dev" install cmake dpkg-dev libz-mingw-w64-dev wine64
  say "building libpng, libjpeg and libzip for Windows into $sysroot"
  build_from_source "$sysroot" >"$sysroot/sources.log"
  describe_library "$sysroot" zlib 1.2 -lz
  describe_library "$sysroot" libpng 1.6 '-lpng16 -lz'

  # MinGW's linker takes a DLL in place of its import library.
  conda_packages "$sysroot/iconv" --platform win-64 --no-deps libiconv
  mkdir -p "$sysroot/usr/bin"
  cp "$sysroot/iconv/Library/include/iconv.h" "$sysroot/usr/include"
  cp "$sysroot/iconv/Library/bin/"*.dll "$sysroot/usr/bin"
  ln -sf ../bin/iconv.dll "$sysroot/usr/lib/libiconv.dll.a"
  ln -sf /usr/lib/x86_64-linux-gnu/wine/x86_64-windows/vulkan-1.dll "$sysroot/usr/lib/libvulkan-1.dll.a"
  describe_library "$sysroot" vulkan 1.3 -lvulkan-1
  touch "$sysroot/linkable"
}
