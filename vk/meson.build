vk_include = [ops_include, include_directories('include')]

have_vulkan = false
parts += static_library('reel-vk', 'disabled.cpp', include_directories: vk_include)
