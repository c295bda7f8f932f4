mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
have_mpi = mpi.found()
if not have_mpi
  subdir_done()
endif

# Without MPI's C++ bindings, which the standard has dropped.
mpi = declare_dependency(compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'], dependencies: mpi)
mpi_include = include_directories('include')
mpi_private_include = include_directories('.')

mpi_library = library(
  'reel-mpi',
  'communicator.cpp',
  'distribute.cpp',
  'exchange.cpp',
  'host.cpp',
  'process_group.cpp',
  'runtime.cpp',
  'worker.cpp',
  include_directories: mpi_include,
  dependencies: [reel_dep, mpi],
)

reel_mpi_dep = declare_dependency(include_directories: mpi_include, link_with: mpi_library, dependencies: [reel_dep, mpi])
meson.override_dependency('reel-mpi', reel_mpi_dep)
