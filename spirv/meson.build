glslang = find_program('glslangValidator', 'glslang', native: true, required: get_option('vulkan'))
# Only the headers: the loader is opened at run time.
vulkan_headers = dependency('vulkan', required: false).partial_dependency(compile_args: true, includes: true)
have_vulkan = glslang.found() and cpp.has_header(
  'vulkan/vulkan_core.h',
  dependencies: vulkan_headers,
  required: get_option('vulkan'),
)
if not have_vulkan
  subdir_done()
endif

# NAME is NAME.comp. NAME:VARIANT is the same file with VARIANT_<VARIANT> defined, and is called NAME_VARIANT.
shader_names = [
  'cast',
  'conv', 'conv:dots',
  'conv_grad_input', 'conv_grad_input:dots',
  'copy',
  'copy_into',
  'depthwise',
  'depthwise_grad_filter',
  'dilation_argmax',
  'elementwise', 'elementwise:int', 'elementwise:simple',
  'fft',
  'fill',
  'gather',
  'gather_flat_index',
  'gather_keys',
  'gather_last_writer',
  'gather_scatter', 'gather_scatter:int',
  'gather_sort',
  'gather_starts',
  'layer_norm',
  'layer_norm_grad',
  'layer_norm_grad_columns',
  'layer_norm_grad_rows',
  'layer_norm_statistics',
  'matmul', 'matmul:dots', 'matmul:int',
  'norm',
  'norm_grad',
  'norm_grad_sums',
  'norm_moments',
  'optimizer',
  'pool_average',
  'pool_grad',
  'pool_max',
  'pool_select',
  'random',
  'random_gamma',
  'random_integer',
  'reduce', 'reduce:int',
  'reduce_index', 'reduce_index:int',
  'resize_bilinear',
  'resize_bilinear_grad',
  'resize_nearest',
  'resize_nearest_grad',
  'scan', 'scan:int',
  'signal_overlap_add', 'signal_overlap_add:int',
  'softmax',
  'softmax_cross_entropy',
  'softmax_grad',
  'softmax_grad_sums',
  'softmax_statistics',
  'sort',
  'sort_search',
]

spirv_modules = []
foreach entry : shader_names
  words = entry.split(':')
  name = '_'.join(words)
  spirv_modules += custom_target(
    name + '.spv',
    input: words[0] + '.comp',
    output: name + '.spv',
    depfile: name + '.d',
    command: [
      glslang, '--quiet', '--target-env', 'vulkan1.1',
      '-I' + meson.project_source_root() / 'ops' / 'include',
      words.length() > 1 ? ['-DVARIANT_' + words[1]] : [],
      '--depfile', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
    ],
  )
endforeach

embedded_shaders = custom_target(
  'embedded shaders',
  input: spirv_modules,
  output: ['shaders.hpp', 'shaders.cpp'],
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)
