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

# These need only the core.
if have_vulkan and get_option('examples').allowed()
  vulkan_examples += executable('custom-op', 'custom_op.cpp', glsl_to_words.process('snake.comp'), dependencies: reel_dep)
  vulkan_loader = dependency('vulkan', required: false)
  if vulkan_loader.found()
    vulkan_examples += executable('renderer', 'renderer.cpp', dependencies: [reel_dep, vulkan_loader])
  endif
endif

have_examples = get_option('examples').require(have_io and cli11.found(), error_message: 'the examples need reel-io and CLI11').allowed()
if not have_examples
  subdir_done()
endif

utf8_arguments = declare_dependency(
  sources: on_windows ? import('windows').compile_resources('utf8.rc', depend_files: 'utf8.manifest') : [],
)
example_support = declare_dependency(
  # Flags and plots take no time to run, and CLI11 takes long to optimize.
  link_with: static_library(
    'example-support',
    'plot.cpp',
    'program.cpp',
    dependencies: [reel_io_dep, cli11],
    override_options: ['optimization=0'],
  ),
  dependencies: [reel_io_dep, utf8_arguments],
)
fashion_mnist = executable('fashion-mnist', 'fashion_mnist.cpp', dependencies: example_support)
if have_mpi
  fashion_mnist_mpi = executable('fashion-mnist-mpi', 'fashion_mnist_mpi.cpp', dependencies: [example_support, reel_mpi_dep])
endif

learning_examples = []
foreach name : ['char-gpt', 'ilqr', 'online-learning', 'pinn', 'super-resolution']
  learning_examples += executable(name, name.underscorify() + '.cpp', dependencies: example_support)
endforeach
tabular = executable('tabular', 'tabular.cpp', dependencies: example_support)
inspect = executable('inspect', 'inspect.cpp', dependencies: [reel_io_dep, cli11, utf8_arguments])
fine_tune = executable('fine-tune', 'fine_tune.cpp', dependencies: example_support)
predict = executable('predict', 'predict.cpp', dependencies: example_support)

if add_languages('c', native: false, required: get_option('examples'))
  c_examples += executable('train-from-c', 'train_from_c.c', dependencies: [reel_c_dep, utf8_arguments], override_options: ['c_std=c99', 'unity=off'])
endif
