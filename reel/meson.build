reel_include = [nn_include, cpu_include, vk_include, include_directories('include')]

reel_library = library(
  'reel',
  'open_device.cpp',
  include_directories: reel_include,
  link_whole: parts,
  dependencies: system_dependencies,
)

reel_dep = declare_dependency(
  include_directories: reel_include,
  link_with: reel_library,
  dependencies: system_dependencies,
)
meson.override_dependency('reel', reel_dep)
