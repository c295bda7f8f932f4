if not have_io
  subdir_done()
endif

capi_include = include_directories('include')
capi_export_map = meson.current_source_dir() / 'exports.map'
capi_part = static_library(
  'reel-c-part',
  'call.cpp',
  'device.cpp',
  'dlpack.cpp',
  'model.cpp',
  'model_calls.cpp',
  'named_tensors.cpp',
  'tensor.cpp',
  'trainer.cpp',
  build_by_default: false,
  cpp_args: [version_arg] + export_args,
  include_directories: [capi_include, io_include, nn_include, cpu_include, include_directories('../reel/include')],
  override_options: grouping,
)
