# What an installed Reel has beside its libraries: the headers, pkg-config files and a CMake package.
pkgconfig = import('pkgconfig')
foreach name, spec : libraries
  foreach folder : spec['folders']
    install_subdir(meson.project_source_root() / folder / 'include' / 'reel', install_dir: get_option('includedir'))
  endforeach
  pkgconfig.generate(
    name: name,
    description: spec['description'],
    requires: name == 'reel' ? [] : ['reel = ' + meson.project_version()],
    libraries: ['-L${libdir}', '-l' + name, spec.get('public', []), build_shared ? [] : spec['private']],
    libraries_private: [spec['private'], hiding_link_args],
    extra_cflags: spec.get('args', []),
  )
endforeach

package_folder = get_option('libdir') / 'cmake' / 'reel'
package_values = {
  'VERSION': meson.project_version(),
  'POINTER_SIZE': cpp.sizeof('void*'),
  'PACKAGE_FOLDER': get_option('prefix') / package_folder,
  'INCLUDE_FOLDER': get_option('prefix') / get_option('includedir'),
  'LIBRARIES': ' '.join(libraries.keys()),
  'HAS_SHARED': build_shared ? 'TRUE' : 'FALSE',
  'HAS_STATIC': install_static ? 'TRUE' : 'FALSE',
  'STATIC_LINK_OPTIONS': ';'.join(hiding_link_args),
}
foreach file : ['reel-config.cmake', 'reel-config-version.cmake']
  configure_file(input: file + '.in', output: file, configuration: package_values, install_dir: package_folder)
endforeach
