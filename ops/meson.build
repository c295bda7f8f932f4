ops_include = [engine_include, include_directories('include')]

sources = family_sources['op'] + [
  'check.cpp',
  'complex_math.cpp',
  'default_device.cpp',
  'default_float.cpp',
  'precision.cpp',
  'dims.cpp',
  'elementwise_kernel.cpp',
  'epilogue.cpp',
  'fuse_trace.cpp',
  'generator.cpp',
  'image_warp.cpp',
  'indices.cpp',
  'portable_kernels.cpp',
  'qr.cpp',
  'window.cpp',
]
parts += static_library(
  'reel-ops',
  sources,
  cpp_args: export_args,
  include_directories: ops_include,
  override_options: sources.length() % 16 == 0 ? regrouping : grouping,
)
