# The sources look for these two headers in a folder of this name.
version = meson.project_version().split('.')
configure_file(
  input: '../build_info.h.tmpl',
  output: 'build_info.h',
  configuration: {'major': version[0], 'minor': version[1], 'patch': version[2], 'flavor': ''},
)

intrinsics = custom_target(
  'intrinsics',
  output: 'glsl_intrinsic_header.h',
  command: [find_program('python3'), files('../gen_extension_headers.py'), '-i', meson.current_source_dir() / 'ExtensionHeaders', '-o', '@OUTPUT@'],
)
