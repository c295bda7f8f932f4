project('xtensor', 'cpp', version: '0.27.1', license: 'BSD-3-Clause')

xtensor_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
  dependencies: dependency('xtl', version: '>=0.8', include_type: 'system'),
)
