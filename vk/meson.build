vk_include = [ops_include, include_directories('include')]

if not have_vulkan
  parts += static_library('reel-vk', 'disabled.cpp', cpp_args: export_args, include_directories: vk_include)
  subdir_done()
endif

vk_private_include = include_directories('.')

launchers = []
foreach file : family_sources['vk'] + ['copy.cpp', 'epilogue.cpp', 'gemm.cpp']
  launchers += files('kernels' / file)
endforeach

sources = launchers + [
  'allocator.cpp',
  'api.cpp',
  'backend.cpp',
  'batch.cpp',
  'buffer.cpp',
  'code_store.cpp',
  'context.cpp',
  'exit_guard.cpp',
  'instance.cpp',
  'interop.cpp',
  'launch.cpp',
  'launch_sizes.cpp',
  'matrix_units.cpp',
  'module.cpp',
  'pieces.cpp',
  'pipeline_cache.cpp',
  'pipelines.cpp',
  'plans.cpp',
  'stopwatch.cpp',
  'stream.cpp',
  'stretches.cpp',
  'submissions.cpp',
  'timestamps.cpp',
  'tuning.cpp',
  'user_shader.cpp',
  'vulkan_device.cpp',
  'walk.cpp',
]
parts += static_library(
  'reel-vk',
  sources,
  configure_file(output: 'families.hpp', configuration: {'REEL_FAMILIES(X)': family_macros['vk']}),
  embedded_shaders,  # One more source.
  cpp_args: export_args,
  include_directories: [vk_include, vk_private_include],
  dependencies: vulkan_headers,
  override_options: unity + [group_size.format((sources.length() + 1) / 2 + 1)],
)
