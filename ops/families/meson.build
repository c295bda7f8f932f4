# The families of ops. Each is named here and nowhere else: the lists of sources and shaders, and the calls that register
# kernels and gradients, follow from this table. docs/adding-an-op.md goes through a new family.
#
#   part    stands for                     which defines
#   op      ops/NAME.cpp                   the public ops, and the descriptors' `infer`
#   cpu     ops/cpu/NAME.cpp               add_NAME_kernels
#   simd    ops/cpu/simd/NAME.cpp          hot loops, built for each instruction set
#   grad    grads/rules/NAME.cpp           register_NAME_gradients
#   vk      vk/kernels/NAME.cpp            add_NAME_kernels
#   test    test/ops/NAME.cpp              the ops' records
#   compat  test/compat/later/NAME.cpp     a user's calls, for a family that release 1.0 did not have
#
# A shader S is spirv/S.comp. S:V is the same file with VARIANT_V defined, and is called S_V. Folds are the shaders that
# end in fold.glsl, and each is also built with subgroup operations.
family_table = {
  'activation': {'parts': ['op']},
  'attention': {
    'parts': ['op', 'cpu', 'grad', 'vk', 'test'],
    'shaders': ['attention', 'attention_grad', 'attention_merge'],
  },
  'blocks': {'parts': ['op', 'test']},
  'cast': {'parts': ['op', 'cpu', 'grad', 'vk'], 'shaders': ['cast']},
  'channel_norm': {'parts': ['op', 'cpu', 'grad']},
  'complex': {'parts': ['op', 'grad', 'test']},
  'conv': {
    'parts': ['op', 'cpu', 'grad', 'vk', 'test'],
    'shaders': ['conv', 'conv_grad_input', 'depthwise'],
    'folds': ['conv:dots', 'conv_grad_input:dots', 'depthwise_grad_filter'],
  },
  'create': {'parts': ['op', 'cpu', 'grad', 'vk', 'test'], 'shaders': ['fill']},
  'decompose': {'parts': ['op', 'test']},
  'dilation': {'parts': ['op', 'cpu', 'grad', 'vk'], 'folds': ['dilation_argmax']},
  'dropout': {'parts': ['op', 'cpu', 'grad', 'vk'], 'shaders': ['dropout']},
  'einsum': {'parts': ['op', 'test']},
  'elementwise': {
    'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'],
    'shaders': ['elementwise', 'elementwise:int', 'elementwise:simple'],
  },
  'fft': {'parts': ['op', 'cpu', 'simd', 'grad', 'vk'], 'shaders': ['fft']},
  'fuse': {'parts': ['op', 'cpu', 'grad', 'vk', 'test'], 'shaders': ['fuse']},
  'gather': {
    'parts': ['op', 'cpu', 'grad', 'vk', 'test'],
    'shaders': ['gather', 'gather_flat_index', 'gather_keys', 'gather_last_writer', 'gather_overwrite', 'gather_scatter', 'gather_scatter:int', 'gather_sort', 'gather_starts'],
  },
  'grid': {'parts': ['op']},
  'grid_sample': {'parts': ['op', 'test', 'compat']},
  'image': {'parts': ['op', 'test']},
  'index': {'parts': ['op']},
  'join': {'parts': ['op', 'grad', 'test']},
  'layer_norm': {
    'parts': ['cpu', 'simd', 'grad', 'vk'],
    'folds': ['layer_norm', 'layer_norm_grad', 'layer_norm_grad_columns'],
  },
  'linalg': {'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test', 'compat'], 'shaders': ['linalg_factor', 'linalg_substitute']},
  'matmul': {
    'parts': ['op', 'cpu', 'grad', 'vk', 'test'],
    'shaders': ['matmul', 'matmul:int'],
    'folds': ['matmul:dots'],
  },
  'norm': {
    'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'],
    'shaders': ['norm', 'norm_grad', 'norm_running'],
    'folds': ['norm_grad_sums', 'norm_moments'],
  },
  'optimizer': {'parts': ['op', 'cpu', 'simd', 'grad', 'vk'], 'shaders': ['optimizer']},
  'pad': {'parts': ['op']},
  'pool': {
    'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'],
    'shaders': ['pool_select'],
    'folds': ['pool_average', 'pool_grad', 'pool_max'],
  },
  'ragged': {'parts': ['op']},
  'random': {'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'], 'shaders': ['random', 'random_gamma', 'random_integer']},
  'rearrange': {'parts': ['op', 'test', 'compat']},
  'recurrent': {'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'], 'shaders': ['recurrent', 'recurrent_grad']},
  'reduce': {
    'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'],
    'folds': ['reduce', 'reduce:int', 'reduce_index', 'reduce_index:int'],
  },
  'resample': {'parts': ['op', 'cpu', 'grad', 'vk', 'test', 'compat'], 'folds': ['resample']},
  'resize': {
    'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'],
    'shaders': ['resize_bilinear', 'resize_nearest'],
    'folds': ['resize_bilinear_grad', 'resize_nearest_grad'],
  },
  'rotary': {'parts': ['op', 'test', 'compat']},
  'scan': {'parts': ['op', 'cpu', 'grad', 'vk', 'test'], 'shaders': ['scan', 'scan:int']},
  'scatter': {'parts': ['op', 'test', 'compat']},
  'select': {'parts': ['op', 'cpu', 'grad', 'test']},
  'signal': {'parts': ['op', 'cpu', 'grad', 'vk', 'test'], 'folds': ['signal_overlap_add', 'signal_overlap_add:int']},
  'softmax': {
    'parts': ['op', 'cpu', 'simd', 'grad', 'vk', 'test'],
    'folds': ['softmax', 'softmax_cross_entropy', 'softmax_grad'],
  },
  'solve': {'parts': ['op', 'test']},
  'sort': {'parts': ['op', 'cpu', 'grad', 'vk', 'test'], 'shaders': ['sort', 'sort_search']},
  'sparse': {'parts': ['op', 'test']},
  'special': {'parts': ['op', 'test', 'compat']},
  'statistics': {'parts': ['op', 'test']},
  'suppression': {'parts': ['op', 'cpu', 'grad']},
  'tile': {'parts': ['op', 'cpu', 'grad', 'vk', 'test']},
  'view': {'parts': ['op', 'grad', 'test']},
}

# For each part, the families that have it. `REEL_FAMILIES(X)` in a folder's generated families.hpp is `X(NAME)` for each.
family_sources = {'op': [], 'cpu': [], 'simd': [], 'grad': [], 'vk': [], 'test': [], 'compat': []}
family_macros = {}
family_shaders = []
family_folds = []
foreach name, family : family_table
  foreach part : family['parts']
    family_sources += {part: family_sources[part] + [name + '.cpp']}
    family_macros += {part: family_macros.get(part, '') + ' X(@0@)'.format(name)}
  endforeach
  family_shaders += family.get('shaders', [])
  family_folds += family.get('folds', [])
endforeach
