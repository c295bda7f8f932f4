engine_include = include_directories('include')

parts += static_library(
  'reel-engine',
  'arena.cpp',
  'backend.cpp',
  'backward_context.cpp',
  'device.cpp',
  'dispatch.cpp',
  'dtype.cpp',
  'message.cpp',
  'platform.cpp',
  'pool.cpp',
  'print.cpp',
  'registry.cpp',
  'shape.cpp',
  'storage.cpp',
  'tape.cpp',
  'tensor.cpp',
  'thread_state.cpp',
  'variable.cpp',
  include_directories: engine_include,
  dependencies: system_dependencies,
)
