mpirun = find_program('mpirun', 'mpiexec', required: get_option('mpi'))
if not have_mpi or not mpirun.found()
  test('mpi', find_program('sh'), args: ['-c', 'echo "MPI is not installed, or is disabled"; exit 77'], suite: 'mpi')
  subdir_done()
endif

mpi_ranks = executable(
  'reel-mpi-ranks',
  'ranks.cpp',
  include_directories: [mpi_private_include, '..'],
  link_with: support,
  dependencies: [reel_io_dep, reel_mpi_dep],
  override_options: unoptimized,
)

foreach part : ['training', 'failures'] + (have_vulkan ? ['vulkan'] : [])
  test(
    'mpi-' + part,
    find_program('ranks.sh'),
    args: [mpirun.full_path(), mpi_ranks, part],
    suite: part == 'vulkan' ? ['mpi', 'vulkan'] : 'mpi',
    timeout: 600,
  )
endforeach

if have_examples
  test(
    'fashion-mnist-mpi',
    find_program('../examples/fashion_mnist_mpi.sh'),
    args: [mpirun.full_path(), fashion_mnist_mpi, fashion_mnist],
    suite: 'mpi',
    timeout: 600,
  )
endif
