project('xtl', version: '0.8.2', license: 'BSD-3-Clause')

xtl_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
