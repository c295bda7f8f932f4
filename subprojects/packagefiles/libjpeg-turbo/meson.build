# The libjpeg interface in portable C. The SIMD code is left out, since it needs an assembler.
project('libjpeg-turbo', 'c', version: '3.1.3', license: ['IJG', 'BSD-3-Clause'], default_options: ['warning_level=0', 'werror=false'])

settings = {
  'BUILD': 'meson',
  'CMAKE_PROJECT_NAME': meson.project_name(),
  'COPYRIGHT_YEAR': '1991-2025',
  'C_ARITH_CODING_SUPPORTED': 1,
  'D_ARITH_CODING_SUPPORTED': 1,
  'HIDDEN': '',
  'INLINE': 'inline',
  'JPEG_LIB_VERSION': 62,
  'LIBJPEG_TURBO_VERSION_NUMBER': 3001003,
  'SIZE_T': meson.get_compiler('c').sizeof('size_t'),
  'THREAD_LOCAL': '_Thread_local',
  'VERSION': meson.project_version(),
}
foreach header : ['jconfig.h', 'jconfigint.h', 'jversion.h']
  configure_file(input: 'src' / header + '.in', output: header, format: 'cmake@', configuration: settings)
endforeach

sources = []
foreach name : [
  'jaricom', 'jcapimin', 'jcarith', 'jchuff', 'jcicc', 'jcinit', 'jclhuff', 'jcmarker', 'jcmaster', 'jcomapi', 'jcparam',
  'jcphuff', 'jctrans', 'jdapimin', 'jdarith', 'jdatadst', 'jdatasrc', 'jdhuff', 'jdicc', 'jdinput', 'jdlhuff', 'jdmarker',
  'jdmaster', 'jdphuff', 'jdtrans', 'jerror', 'jfdctflt', 'jmemmgr', 'jmemnobs', 'jpeg_nbits',
]
  sources += 'src' / name + '.c'
endforeach

# These are built once for each number of bits in a sample. Only lossless coding has 16.
lossless = [
  'jcapistd', 'jccolor', 'jcdiffct', 'jclossls', 'jcmainct', 'jcprepct', 'jcsample', 'jdapistd', 'jdcolor', 'jddiffct',
  'jdlossls', 'jdmainct', 'jdpostct', 'jdsample', 'jutils',
]
lossy = [
  'jccoefct', 'jcdctmgr', 'jdcoefct', 'jddctmgr', 'jdmerge', 'jfdctfst', 'jfdctint', 'jidctflt', 'jidctfst', 'jidctint',
  'jidctred', 'jquant1', 'jquant2',
]
foreach bits, names : {'8': lossless + lossy, '12': lossless + lossy, '16': lossless}
  foreach name : names
    sources += 'src/wrapper/@0@-@1@.c'.format(name, bits)
  endforeach
endforeach

libjpeg = static_library('jpeg', sources, gnu_symbol_visibility: 'hidden', override_options: ['unity=off'])

libjpeg_dep = declare_dependency(include_directories: include_directories('.', 'src', is_system: true), link_with: libjpeg)
