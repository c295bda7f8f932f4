project('zlib', 'c', version: '1.3.2', license: 'Zlib', default_options: ['warning_level=0', 'werror=false'])

zlib = static_library(
  'z',
  'adler32.c', 'compress.c', 'crc32.c', 'deflate.c', 'gzclose.c', 'gzlib.c', 'gzread.c', 'gzwrite.c', 'infback.c',
  'inffast.c', 'inflate.c', 'inftrees.c', 'trees.c', 'uncompr.c', 'zutil.c',
  c_args: meson.get_compiler('c').has_header('unistd.h') ? ['-DHAVE_UNISTD_H'] : [],
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
)

zlib_dep = declare_dependency(include_directories: include_directories('.', is_system: true), link_with: zlib)
