zlib = dependency('zlib', required: get_option('io'))
json = dependency('nlohmann_json', required: get_option('io'), include_type: 'system')
png = dependency('libpng', required: get_option('io'), include_type: 'system')
jpeg = dependency('libjpeg', required: get_option('io'), include_type: 'system')
zip = dependency('libzip', version: '>=1.7', required: get_option('io'), include_type: 'system')
iconv = dependency('iconv', required: get_option('io'))
# These are only headers, and have no pkg-config file.
header_libraries = []
foreach name, header : {'protozero': 'protozero/pbf_writer.hpp', 'fast_float': 'fast_float/fast_float.h'}
  if not cpp.has_header(header)
    header_libraries += dependency(name, method: 'pkg-config', required: get_option('io'), include_type: 'system')
  endif
endforeach
io_links = [zip, zlib, png, jpeg, iconv]
io_dependencies = io_links + [json] + header_libraries
have_io = true
foreach needed : io_dependencies
  have_io = have_io and needed.found()
endforeach
if not have_io
  subdir_done()
endif

io_include = include_directories('include')
subdir('onnx')
subdir('tfjs')

sources = [
  'byte_reader.cpp',
  'checkpoint.cpp',
  'checksum.cpp',
  'csv/cell.cpp',
  'csv/columns.cpp',
  'csv/grid.cpp',
  'csv/layout.cpp',
  'csv/load.cpp',
  'csv/records.cpp',
  'csv/survey.cpp',
  'csv_log.cpp',
  'exif.cpp',
  'idx.cpp',
  'image.cpp',
  'image_folder.cpp',
  'jpeg.cpp',
  'model/checks.cpp',
  'model/folder.cpp',
  'model/inference.cpp',
  'model/schedule.cpp',
  'npy_header.cpp',
  'numpy.cpp',
  'pipeline_cache.cpp',
  'png.cpp',
  'progress_bar.cpp',
  'reading.cpp',
  'safetensors.cpp',
  'safetensors_header.cpp',
  'safetensors_index.cpp',
  'staging.cpp',
  'stored_type.cpp',
  'system/common.cpp',
  'table.cpp',
  'tensor_file.cpp',
  'tensorboard.cpp',
  'text.cpp',
  'zip.cpp',
  # Last, so that the system's macros reach no other file of its group.
  on_windows ? 'system/windows.cpp' : 'system/posix.cpp',
]
# The formats of models are tables of small functions that call ops. Optimized for size, they take a third less time to
# compile. Loading takes more instructions then, but running hardly any.
for_size = get_option('optimization') in ['2', '3'] ? ['optimization=s'] : []
io_parts = []
foreach name, part : {'io': [sources, []], 'model': [onnx_sources + tfjs_sources, for_size]}
  io_parts += static_library(
    'reel-@0@-part'.format(name),
    part[0],
    build_by_default: false,
    cpp_args: ['-DZLIB_CONST'] + export_args,
    include_directories: [io_include, nn_include],
    dependencies: io_dependencies,
    override_options: unity + [group_size.format(part[0].length() / 2 + 1)] + part[1],
  )
endforeach
