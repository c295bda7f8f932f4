mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
have_mpi = mpi.found()
if not have_mpi
  subdir_done()
endif

# Without MPI's C++ bindings, which the standard has dropped.
mpi_args = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']
mpi_include = include_directories('include')
mpi_private_include = include_directories('.')

mpi_part = static_library(
  'reel-mpi-part',
  'communicator.cpp',
  'distribute.cpp',
  'exchange.cpp',
  'host.cpp',
  'process_group.cpp',
  'runtime.cpp',
  'worker.cpp',
  build_by_default: false,
  cpp_args: mpi_args + export_args,
  include_directories: [mpi_include, nn_include, vk_include, include_directories('../../reel/include')],
  dependencies: mpi,
  override_options: grouping,
)
