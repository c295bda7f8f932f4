project('libpng', 'c', version: '1.6.58', license: 'libpng-2.0', default_options: ['warning_level=0', 'werror=false'])

configure_file(input: 'scripts/pnglibconf.h.prebuilt', output: 'pnglibconf.h', configuration: {'unused': true})
needed = [dependency('zlib'), meson.get_compiler('c').find_library('m', required: false)]

libpng = static_library(
  'png',
  'png.c', 'pngerror.c', 'pngget.c', 'pngmem.c', 'pngpread.c', 'pngread.c', 'pngrio.c', 'pngrtran.c', 'pngrutil.c',
  'pngset.c', 'pngtrans.c', 'pngwio.c', 'pngwrite.c', 'pngwtran.c', 'pngwutil.c',
  # The same portable C on every processor.
  c_args: '-DPNG_ARM_NEON_OPT=0',
  dependencies: needed,
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
)

libpng_dep = declare_dependency(
  include_directories: include_directories('.', is_system: true),
  link_with: libpng,
  dependencies: needed,
)
