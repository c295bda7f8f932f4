reel_include = [nn_include, cpu_include, vk_include, include_directories('include')]
parts += static_library(
  'reel-front',
  'open_device.cpp',
  'version.cpp',
  cpp_args: ['-DREEL_PROJECT_VERSION="@0@"'.format(meson.project_version())] + export_args,
  include_directories: reel_include,
)

# `private` is what a library links, and `public` what its headers need as well.
libraries = {
  'reel': {
    'description': 'Tensors, autodiff and neural networks, on the CPU and on Vulkan',
    'parts': parts,
    'folders': ['engine', 'ops', 'ops/cpu', 'grads', 'vk', 'nn', 'reel'],
    'include': reel_include,
    'private': system_dependencies,
  },
}
if have_io
  libraries += {
    'reel-io': {
      'description': 'Files for Reel: tensors, images, tables, checkpoints and models',
      'parts': io_part,
      'folders': ['io'],
      'include': io_include,
      'private': io_links,
    },
  }
endif
if have_mpi
  libraries += {
    'reel-mpi': {
      'description': 'Training with Reel across processes',
      'parts': mpi_part,
      'folders': ['nn/mpi'],
      'include': mpi_include,
      'private': [],
      'public': [mpi],
      'args': mpi_args,
    },
  }
endif

# Options gain members from one minor version to the next, so the ABI holds only within one.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] + '.' + version_parts[1]
export_map = meson.current_source_dir() / 'exports.map'
export_link_args = cpp.get_supported_link_arguments('-Wl,--version-script=' + export_map, '-Wl,-Bsymbolic-functions')

# One set of objects serves both kinds of library. So that a plug-in does not export the copy of Reel that it holds,
# which another copy would then bind to, the linker is told to hide these archives.
hiding_link_args = []
foreach name : build_shared ? libraries.keys() : []
  hiding_link_args += cpp.get_supported_link_arguments('-Wl,--exclude-libs,lib@0@.a'.format(name))
endforeach

install_static = get_option('default_library') != 'shared' and not meson.is_subproject()
static_deps = {}
shared_deps = {}
shared_libraries = []
foreach name, spec : libraries
  public = declare_dependency(
    include_directories: spec['include'],
    compile_args: spec.get('args', []),
    dependencies: spec.get('public', []),
    version: meson.project_version(),
  )
  archive = static_library(
    name,
    link_whole: spec['parts'],
    dependencies: spec['private'],
    build_by_default: install_static,
    install: install_static,
  )
  static_deps += {
    name: declare_dependency(
      link_with: archive,
      link_args: hiding_link_args,
      dependencies: [public, static_deps.get('reel', [])],
    ),
  }
  if build_shared
    shared = shared_library(
      name,
      link_whole: spec['parts'],
      link_args: export_link_args,
      link_depends: export_map,
      dependencies: [public, spec['private'], shared_deps.get('reel', [])],
      version: meson.project_version(),
      soversion: abi_version,
      install: true,
      install_rpath: name == 'reel' ? '' : '$ORIGIN',
    )
    shared_deps += {name: declare_dependency(link_with: shared, dependencies: [public, shared_deps.get('reel', [])])}
    shared_libraries += shared
  endif
  meson.override_dependency(name, shared_deps.get(name, static_deps[name]))
endforeach

if not meson.is_subproject()
  subdir('package')
endif

# The examples and most tests link statically.
reel_dep = static_deps['reel']
reel_io_dep = static_deps.get('reel-io', [])
reel_mpi_dep = static_deps.get('reel-mpi', [])
