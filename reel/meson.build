reel_include = [nn_include, cpu_include, vk_include, include_directories('include')]
parts += static_library(
  'reel-front',
  'open_device.cpp',
  'version.cpp',
  cpp_args: [version_arg] + export_args,
  include_directories: reel_include,
)
export_map = meson.current_source_dir() / 'exports.map'

# Joins the parts into the libraries. `private` is what one links, `public` what its headers need as well, and `uses` lists
# the others that it is built on.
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
      'parts': io_parts,
      'folders': ['io'],
      'include': io_include,
      'private': io_links,
      'uses': ['reel'],
    },
    'reel-c': {
      'description': 'Reel for C, and for the languages that call it',
      'parts': capi_part,
      'folders': ['capi'],
      'include': capi_include,
      'private': [],
      'uses': ['reel-io', 'reel'],
      'exports': capi_export_map,
      'for_c': true,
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
      'uses': ['reel'],
    },
  }
endif

# Options gain members from one minor version to the next, so the ABI of C++ holds only within one. That of C stays.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] + '.' + version_parts[1]

# One set of objects serves both kinds of library. So that a plug-in does not export the copy of Reel that it holds,
# which another copy would then bind to, the linker is told to hide these archives.
hiding_link_args = []
is_elf = host_machine.system() not in ['windows', 'darwin']
foreach name : build_shared and is_elf ? libraries.keys() : []
  hiding_link_args += cpp.get_supported_link_arguments('-Wl,--exclude-libs,lib@0@.a'.format(name))
endforeach

own_folder = is_elf ? '$ORIGIN' : '@loader_path'
install_static = get_option('default_library') != 'shared' and not meson.is_subproject()
static_deps = {}
shared_deps = {}
shared_targets = {}
shared_libraries = []
foreach name, spec : libraries
  public = declare_dependency(
    include_directories: spec['include'],
    compile_args: spec.get('args', []),
    dependencies: spec.get('public', []),
    version: meson.project_version(),
  )
  used_static = []
  used_shared = []
  foreach used : spec.get('uses', [])
    used_static += static_deps[used]
    used_shared += shared_deps.get(used, [])
  endforeach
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
      dependencies: [public, used_static],
    ),
  }
  if build_shared
    exports = spec.get('exports', export_map)
    for_c = spec.get('for_c', false)
    shared = shared_library(
      name,
      link_whole: spec['parts'],
      link_args: is_elf ? cpp.get_supported_link_arguments('-Wl,--version-script=' + exports, '-Wl,-Bsymbolic-functions') : [],
      link_depends: exports,
      dependencies: [public, spec['private'], used_shared],
      version: meson.project_version(),
      soversion: for_c ? version_parts[0] : abi_version,
      install: true,
      install_rpath: name == 'reel' ? '' : own_folder,
    )
    shared_deps += {name: declare_dependency(link_with: shared, dependencies: [public, for_c ? [] : used_shared])}
    shared_targets += {name: shared}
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
reel_c_dep = static_deps.get('reel-c', [])
reel_mpi_dep = static_deps.get('reel-mpi', [])
