glslang = find_program('glslangValidator', 'glslang', native: true, required: get_option('vulkan'))
# Only the headers: the loader is opened at run time. Where they come with the loader or the compiler, they have no
# package of their own.
vulkan_headers = dependency('vulkan', required: false).partial_dependency(compile_args: true, includes: true)
in_reach = cpp.has_header('vulkan/vulkan_core.h', dependencies: vulkan_headers)
headers_package = dependency('VulkanHeaders', method: 'pkg-config', required: get_option('vulkan').enabled() and not in_reach)
if headers_package.found()
  vulkan_headers = headers_package
endif
have_vulkan = glslang.found() and (in_reach or headers_package.found())
if not have_vulkan
  subdir_done()
endif

# NAME is NAME.comp. NAME:VARIANT is the same file with VARIANT_<VARIANT> defined, and is called NAME_VARIANT.
shader_names = [
  'attention',
  'cast',
  'conv',
  'conv_grad_input',
  'copy',
  'copy_into',
  'depthwise',
  'elementwise', 'elementwise:int', 'elementwise:simple',
  'fft',
  'fill',
  'fuse',
  'gather',
  'gather_flat_index',
  'gather_keys',
  'gather_last_writer',
  'gather_scatter', 'gather_scatter:int',
  'gather_sort',
  'gather_starts',
  'layer_norm',
  'layer_norm_grad',
  'matmul', 'matmul:int',
  'norm',
  'norm_grad',
  'optimizer',
  'pool_select',
  'random',
  'random_gamma',
  'random_integer',
  'recurrent',
  'recurrent_grad',
  'resize_bilinear',
  'resize_nearest',
  'scan', 'scan:int',
  'softmax',
  'softmax_cross_entropy',
  'softmax_grad',
  'sort',
  'sort_search',
]

# These end in fold.glsl, and each is also built with subgroup operations.
folds = [
  'conv:dots',
  'conv_grad_input:dots',
  'depthwise_grad_filter',
  'dilation_argmax',
  'gemm_parts',
  'gemm_parts:int',
  'layer_norm_grad_columns',
  'layer_norm_grad_rows',
  'layer_norm_statistics',
  'matmul:dots',
  'norm_grad_sums',
  'norm_moments',
  'pool_average',
  'pool_grad',
  'pool_max',
  'reduce',
  'reduce:int',
  'reduce_index',
  'reduce_index:int',
  'resize_bilinear_grad',
  'resize_nearest_grad',
  'signal_overlap_add',
  'signal_overlap_add:int',
  'softmax_grad_sums',
  'softmax_statistics',
]
foreach entry : folds
  shader_names += [entry, entry + ':subgroups']
endforeach

spirv_modules = []
preprocessed_shaders = []
foreach entry : shader_names
  words = entry.split(':')
  name = '_'.join(words)
  flags = ['-I' + meson.project_source_root() / 'ops' / 'include']
  foreach i : range(1, words.length())
    flags += '-DVARIANT_' + words[i]
  endforeach
  module = custom_target(
    name + '.spv',
    input: words[0] + '.comp',
    output: name + '.spv',
    depfile: name + '.d',
    command: [glslang, '--quiet', '--target-env', 'vulkan1.1', flags, '--depfile', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  )
  spirv_modules += module
  # The module stands in for a depfile: it is built again whenever an included file changes.
  preprocessed_shaders += custom_target(
    name + '.i',
    input: [words[0] + '.comp', module],
    output: name + '.i',
    command: [glslang, '-E', flags, '@INPUT0@'],
    capture: true,
  )
endforeach

embedded_shaders = custom_target(
  'embedded shaders',
  input: [spirv_modules, preprocessed_shaders],
  output: ['shaders.hpp', 'shaders.cpp'],
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
  depend_files: 'interface.py',
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
)
