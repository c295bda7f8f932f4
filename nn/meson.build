nn_include = [grads_include, include_directories('include')]

parts += static_library(
  'reel-nn',
  'adam.cpp',
  'conv.cpp',
  'data.cpp',
  'embedding.cpp',
  'linear.cpp',
  'loss.cpp',
  'metrics.cpp',
  'module.cpp',
  'norm.cpp',
  'optimizer.cpp',
  'parameter.cpp',
  'recurrent.cpp',
  'schedule.cpp',
  'sequential.cpp',
  include_directories: nn_include,
)
