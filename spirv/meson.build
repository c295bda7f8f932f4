glslang_names = get_option('glslang') != '' ? [get_option('glslang')] : ['glslangValidator', 'glslang']
glslang = find_program(glslang_names, native: true, required: get_option('vulkan'))
# Only the headers: the loader is opened at run time. Where they come with the loader or the compiler, they have no
# package of their own.
vulkan_headers = dependency('vulkan', required: false).partial_dependency(compile_args: true, includes: true)
in_reach = cpp.has_header('vulkan/vulkan_core.h', dependencies: vulkan_headers)
headers_package = dependency('VulkanHeaders', method: 'pkg-config', required: get_option('vulkan').enabled() and not in_reach)
if headers_package.found()
  vulkan_headers = headers_package
endif
have_vulkan = glslang.found() and (in_reach or headers_package.found())
if not have_vulkan
  subdir_done()
endif

# Those of ops/families/meson.build, and those that several families share.
shader_names = family_shaders + ['copy', 'copy_into']
foreach entry : family_folds + ['gemm_parts', 'gemm_parts:int']
  shader_names += [entry, entry + ':subgroups']
endforeach

# Debian 12's glslang does not know cooperative matrices.
probe = ['--target-env', 'vulkan1.1', '-o', meson.current_build_dir() / 'knows_matrices.probe', files('knows_matrices.comp')]
have_matrix_shaders = run_command(glslang, probe, check: false).returncode() == 0
summary('Cooperative matrices', have_matrix_shaders, bool_yn: true)
if have_matrix_shaders
  shader_names += ['attention:matrices', 'attention_grad:matrices', 'conv:matrices', 'conv_grad_input:matrices', 'matmul:matrices']
endif

include_flag = '-I' + meson.project_source_root() / 'ops' / 'include'
spirv_modules = []
foreach entry : shader_names
  words = entry.split(':')
  name = '_'.join(words)
  flags = [include_flag]
  foreach i : range(1, words.length())
    flags += '-DVARIANT_' + words[i]
  endforeach
  spirv_modules += custom_target(
    name + '.spv',
    input: words[0] + '.comp',
    output: name + '.spv',
    depfile: name + '.d',
    command: [glslang, '--quiet', '--target-env', 'vulkan1.1', flags, '--depfile', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  )
endforeach

# The modules stand in for a depfile: they are built again whenever an included file changes.
embedded_shaders = custom_target(
  'embedded shaders',
  input: spirv_modules,
  output: ['shaders.hpp', 'shaders.cpp'],
  command: [find_program('embed.py'), '@OUTPUT@', glslang, include_flag, shader_names],
  depend_files: 'interface.py',
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
)
