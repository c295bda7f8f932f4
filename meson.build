project(
  'reel',
  'cpp',
  version: '0.1.0',
  meson_version: '>=0.62',
  default_options: [
    'cpp_std=c++20',
    'debug=false',
    'optimization=2',
    'default_library=static',
    'warning_level=3',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-fno-semantic-interposition', '-fvect-cost-model=dynamic'),
  language: 'cpp',
)

system_dependencies = [dependency('threads'), cpp.find_library('dl', required: false)]

# Each folder builds with only the include paths that it may use, and reel/ joins these parts into one library.
parts = []
subdir('engine')
subdir('ops')
subdir('ops/cpu')
subdir('grads')
subdir('spirv')
subdir('vk')
subdir('nn')
subdir('reel')
subdir('io')
subdir('nn/mpi')

if not meson.is_subproject()
  cli11 = dependency('CLI11', required: get_option('examples').enabled() or get_option('tests').enabled(), include_type: 'system')
  subdir('examples')
  subdir('test')
endif
