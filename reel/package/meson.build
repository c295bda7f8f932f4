# What an installed Reel has beside its libraries: the headers, pkg-config files and a CMake package.
pkgconfig = import('pkgconfig')
cpp_runtime = cpp.has_header_symbol('version', '_LIBCPP_VERSION') ? '-lc++' : '-lstdc++'
foreach name, spec : libraries
  foreach folder : spec['folders']
    install_subdir(meson.project_source_root() / folder / 'include' / 'reel', install_dir: get_option('includedir'))
  endforeach
  uses = []
  foreach used : spec.get('uses', [])
    uses += used + ' = ' + meson.project_version()
  endforeach
  # The user of a shared library for C needs none of the others, and a C compiler links no C++ runtime by itself.
  for_c = spec.get('for_c', false)
  links = spec['private'] + (name == 'reel' and not msvc_syntax ? [cpp_runtime, '-lm'] : [])
  pkgconfig.generate(
    name: name,
    description: spec['description'],
    requires: for_c and build_shared ? [] : uses,
    requires_private: for_c and build_shared ? uses : [],
    libraries: ['-L${libdir}', '-l' + name, spec.get('public', []), build_shared ? [] : links],
    libraries_private: [links, hiding_link_args],
    extra_cflags: spec.get('args', []),
  )
endforeach

package_folder = get_option('libdir') / 'cmake' / 'reel'
dlls = []
foreach name, target : on_windows ? shared_targets : {}
  dlls += import('fs').name(target.full_path())
endforeach
package_values = {
  'VERSION': meson.project_version(),
  'POINTER_SIZE': cpp.sizeof('void*'),
  'PACKAGE_FOLDER': get_option('prefix') / package_folder,
  'INCLUDE_FOLDER': get_option('prefix') / get_option('includedir'),
  'DLL_FOLDER': get_option('prefix') / get_option('bindir'),
  'DLLS': ' '.join(dlls),
  'LIBRARIES': ' '.join(libraries.keys()),
  'HAS_SHARED': build_shared ? 'TRUE' : 'FALSE',
  'HAS_STATIC': install_static ? 'TRUE' : 'FALSE',
  'STATIC_LINK_OPTIONS': ';'.join(hiding_link_args),
}
foreach file : ['reel-config.cmake', 'reel-config-version.cmake']
  configure_file(input: file + '.in', output: file, configuration: package_values, install_dir: package_folder)
endforeach
