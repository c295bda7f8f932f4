have_examples = get_option('examples').require(have_io and cli11.found(), error_message: 'the examples need reel-io and CLI11').allowed()
if not have_examples
  subdir_done()
endif

fashion_mnist = executable('fashion-mnist', 'fashion_mnist.cpp', dependencies: [reel_io_dep, cli11])
