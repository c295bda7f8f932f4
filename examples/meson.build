vulkan_examples = []
c_examples = []
if have_vulkan
  # NAME.comp becomes NAME.inc: the words of its SPIR-V, to include in an array.
  glsl_to_words = generator(
    glslang,
    output: '@BASENAME@.inc',
    arguments: ['--quiet', '--target-env', 'vulkan1.1', '-x', '-o', '@OUTPUT@', '@INPUT@'],
  )
endif

have_examples = get_option('examples').require(have_io and cli11.found(), error_message: 'the examples need reel-io and CLI11').allowed()
if not have_examples
  subdir_done()
endif

example_support = static_library('example-support', 'plot.cpp', 'program.cpp', dependencies: [reel_io_dep, cli11])
fashion_mnist = executable('fashion-mnist', 'fashion_mnist.cpp', link_with: example_support, dependencies: reel_io_dep)
if have_mpi
  fashion_mnist_mpi = executable(
    'fashion-mnist-mpi',
    'fashion_mnist_mpi.cpp',
    link_with: example_support,
    dependencies: [reel_io_dep, reel_mpi_dep],
  )
endif

learning_examples = []
foreach name : ['char-gpt', 'ilqr', 'online-learning', 'pinn', 'super-resolution']
  learning_examples += executable(name, name.underscorify() + '.cpp', link_with: example_support, dependencies: reel_io_dep)
endforeach
tabular = executable('tabular', 'tabular.cpp', link_with: example_support, dependencies: reel_io_dep)
inspect = executable('inspect', 'inspect.cpp', dependencies: [reel_io_dep, cli11])
fine_tune = executable('fine-tune', 'fine_tune.cpp', link_with: example_support, dependencies: reel_io_dep)
predict = executable('predict', 'predict.cpp', link_with: example_support, dependencies: reel_io_dep)

if add_languages('c', native: false, required: get_option('examples'))
  c_examples += executable('train-from-c', 'train_from_c.c', dependencies: reel_c_dep, override_options: ['c_std=c99', 'unity=off'])
endif

if have_vulkan
  vulkan_examples += executable('custom-op', 'custom_op.cpp', glsl_to_words.process('snake.comp'), dependencies: reel_dep)
  vulkan_loader = dependency('vulkan', required: false)
  if vulkan_loader.found()
    vulkan_examples += executable('renderer', 'renderer.cpp', dependencies: [reel_dep, vulkan_loader])
  endif
endif
