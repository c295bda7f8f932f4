engine_include = include_directories('include')

sources = [
  'arena.cpp',
  'backend.cpp',
  'backward_context.cpp',
  'convert.cpp',
  'device.cpp',
  'dispatch.cpp',
  'dtype.cpp',
  'finite_check.cpp',
  'fixed_heap.cpp',
  'message.cpp',
  'observer.cpp',
  'platform.cpp',
  'pool.cpp',
  'print.cpp',
  'profiler.cpp',
  'registry.cpp',
  'shape.cpp',
  'storage.cpp',
  'tape.cpp',
  'tensor.cpp',
  'thread_state.cpp',
  'variable.cpp',
]
parts += static_library(
  'reel-engine',
  sources,
  cpp_args: export_args,
  include_directories: engine_include,
  dependencies: system_dependencies,
  override_options: sources.length() % 16 == 0 ? regrouping : grouping,
)
