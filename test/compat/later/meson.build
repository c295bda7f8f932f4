# What a user of a release after 1.0 may have written. A file is frozen with the release that adds it, so a later addition
# to the same area gets a new file. A new op family's file is named in ops/families/meson.build instead.
later_sources = [
  'compile.cpp',
  'csv_encoding.cpp',
  'cut_model.cpp',
  'eigen.cpp',
  'event_file.cpp',
  'from_memory.cpp',
  'integers_and_edges.cpp',
  'lists.cpp',
  'onnx.cpp',
  'precision.cpp',
  'transforms.cpp',
  'type_names.cpp',
]

compat_later = executable(
  'compat-later',
  'main.cpp',
  later_sources,
  family_sources['compat'],
  dependencies: [compat_deps['reel-io'], eigen],
  override_options: unoptimized,
)
compat_programs += compat_later
test('compat-later', compat_later, args: meson.current_build_dir() / 'scratch', suite: 'compat', timeout: 300)

# These only have to compile, each on its own.
foreach name : ['c_names', 'windows_macros']
  static_library('compat-' + name, name + '.cpp', dependencies: static_deps['reel-c'], override_options: unoptimized)
endforeach
