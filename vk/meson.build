vk_include = [ops_include, include_directories('include')]

if not have_vulkan
  parts += static_library('reel-vk', 'disabled.cpp', cpp_args: export_args, include_directories: vk_include)
  subdir_done()
endif

vk_private_include = include_directories('.')

parts += static_library(
  'reel-vk',
  'allocator.cpp',
  'api.cpp',
  'backend.cpp',
  'batch.cpp',
  'buffer.cpp',
  'context.cpp',
  'instance.cpp',
  'interop.cpp',
  'kernels/attention.cpp',
  'kernels/cast.cpp',
  'kernels/conv.cpp',
  'kernels/create.cpp',
  'kernels/elementwise.cpp',
  'kernels/fft.cpp',
  'kernels/fuse.cpp',
  'kernels/gather.cpp',
  'kernels/gemm.cpp',
  'kernels/layer_norm.cpp',
  'kernels/matmul.cpp',
  'kernels/norm.cpp',
  'kernels/optimizer.cpp',
  'kernels/pool.cpp',
  'kernels/random.cpp',
  'kernels/recurrent.cpp',
  'kernels/reduce.cpp',
  'kernels/resize.cpp',
  'kernels/scan.cpp',
  'kernels/signal.cpp',
  'kernels/softmax.cpp',
  'kernels/sort.cpp',
  'kernels/tile.cpp',
  'kernels/view.cpp',
  'launch.cpp',
  'module.cpp',
  'pieces.cpp',
  'pipeline_cache.cpp',
  'pipelines.cpp',
  'stopwatch.cpp',
  'stream.cpp',
  'user_shader.cpp',
  'walk.cpp',
  embedded_shaders,
  cpp_args: export_args,
  include_directories: [vk_include, vk_private_include],
  dependencies: vulkan_headers,
  override_options: grouping,
)
