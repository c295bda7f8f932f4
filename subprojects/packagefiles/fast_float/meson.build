project('fast_float', version: '8.0.0', license: 'Apache-2.0 OR MIT OR BSL-1.0')

fast_float_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
