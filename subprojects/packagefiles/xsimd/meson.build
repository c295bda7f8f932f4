project('xsimd', version: '14.2.0', license: 'BSD-3-Clause')

xsimd_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
