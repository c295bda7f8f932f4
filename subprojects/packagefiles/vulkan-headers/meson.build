project('vulkan-headers', version: '1.4.341', license: 'Apache-2.0')

vulkan_headers_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
