# Stored and deflated members only: no other compression, and no AES.
project('libzip', 'c', version: '1.11.3', license: 'BSD-3-Clause', default_options: ['warning_level=0', 'werror=false'])

cc = meson.get_compiler('c')
helper = find_program('meson_helper.py')

version = meson.project_version().split('.')
public = configuration_data({
  'libzip_VERSION': meson.project_version(),
  'libzip_VERSION_MAJOR': version[0],
  'libzip_VERSION_MINOR': version[1],
  'libzip_VERSION_PATCH': version[2],
  'ZIP_STATIC': true,
  'LIBZIP_TYPES_INCLUDE': '#include <inttypes.h>',
})
foreach bits : ['8', '16', '32', '64']
  public.set('ZIP_INT' + bits + '_T', 'int' + bits + '_t')
  public.set('ZIP_UINT' + bits + '_T', 'uint' + bits + '_t')
endforeach
configure_file(input: 'zipconf.h.in', output: 'zipconf.h', format: 'cmake', configuration: public)

private = configuration_data({'SIZEOF_OFF_T': cc.sizeof('off_t', prefix: '#include <sys/types.h>'), 'SIZEOF_SIZE_T': cc.sizeof('size_t')})
foreach name : ['fchmod', 'fileno', 'fseeko', 'ftello', 'localtime_r', 'snprintf', 'strcasecmp', 'strdup', 'strtoll', 'strtoull', '_stricmp', '_snwprintf_s']
  private.set('HAVE_' + name.to_upper(), cc.has_function(name))
endforeach
foreach name : ['stdbool.h', 'strings.h', 'unistd.h']
  private.set('HAVE_' + name.underscorify().to_upper(), cc.has_header(name))
endforeach
configure_file(output: 'config.h', configuration: private)

zlib = dependency('zlib')
libzip = static_library(
  'zip',
  run_command(helper, 'sources', host_machine.system(), check: true).stdout().split(),
  configure_file(output: 'zip_err_str.c', command: [helper, 'messages'], capture: true),
  c_args: cc.get_argument_syntax() == 'msvc' ? '/FIzipconf.h' : ['-include', 'zipconf.h'],
  include_directories: 'lib',
  dependencies: zlib,
  gnu_symbol_visibility: 'hidden',
  override_options: ['unity=off'],
)

libzip_dep = declare_dependency(
  include_directories: include_directories('.', 'lib', is_system: true),
  link_with: libzip,
  dependencies: zlib,
)
