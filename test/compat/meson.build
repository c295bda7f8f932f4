# What a user of release 1.0 may have written. Where there are shared libraries it links those, so that a missing
# export fails.
compat_deps = build_shared ? shared_deps : static_deps

foreach name : ['gan', 'reinforcement']
  program = executable('compat-' + name, name + '.cpp', dependencies: compat_deps['reel'], override_options: unoptimized)
  test('compat-' + name, program, suite: 'compat', timeout: 900)
endforeach

compat_sources = files(
  'array_ops.cpp',
  'autodiff.cpp',
  'checkpoints.cpp',
  'extensions.cpp',
  'files.cpp',
  'layers.cpp',
  'main.cpp',
  'math_ops.cpp',
  'spatial_ops.cpp',
  'tensors.cpp',
  'training.cpp',
  'type_names.cpp',
)
compat_parts = []
if xtensor.found()
  compat_sources += files('xtensor.cpp')
  compat_parts += declare_dependency(compile_args: '-DCOMPAT_XTENSOR', dependencies: xtensor)
endif
if have_vulkan
  compat_sources += [files('vulkan.cpp'), glsl_to_words.process('scale.comp')]
  compat_parts += declare_dependency(compile_args: '-DCOMPAT_VULKAN', dependencies: [vulkan_headers, system_dependencies])
endif
compat_api = executable('compat-api', compat_sources, dependencies: [compat_deps['reel-io'], compat_parts], override_options: unoptimized)
compat_programs = [compat_api]
test(
  'compat-api',
  compat_api,
  args: ['cpu', meson.project_version(), meson.current_source_dir() / 'fixtures', meson.current_build_dir() / 'scratch'],
  suite: 'compat',
  timeout: 300,
)
if have_vulkan
  test('compat-vulkan', compat_api, args: 'vulkan', suite: ['compat', 'vulkan'], timeout: 300)
endif

# It only has to compile.
static_library('compat-host-macros', 'host_macros.cpp', dependencies: compat_deps['reel-io'], override_options: unoptimized)

if have_mpi
  compat_mpi = executable('compat-mpi', 'mpi.cpp', dependencies: compat_deps['reel-mpi'], override_options: unoptimized)
  compat_programs += compat_mpi
  if mpirun.found()
    test('compat-mpi', find_program('mpi.sh'), args: [mpirun.full_path(), compat_mpi], suite: ['compat', 'mpi'], timeout: 300)
  endif
endif

subdir('later')

# Without Vulkan, the functions that would open a device are exported but not used.
nm = find_program('nm', required: false)
if build_shared and have_vulkan and nm.found()
  test(
    'compat-exports',
    find_program('exports.py'),
    args: [nm.full_path(), meson.project_source_root(), shared_libraries, compat_programs],
    suite: 'compat',
  )
endif
