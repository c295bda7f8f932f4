project(
  'reel',
  'cpp',
  version: '1.1.0',
  meson_version: '>=0.63',
  default_options: [
    'cpp_std=c++20',
    'debug=false',
    'b_vscrt=md',
    'optimization=2',
    'default_library=both',
    'warning_level=3',
    # Most of a small file's time goes into the standard headers, so files are compiled in groups.
    'unity=on',
    'unity_size=16',
  ],
)

cpp = meson.get_compiler('cpp')
on_windows = host_machine.system() == 'windows'
if cpp.get_id() == 'msvc'
  error('The SIMD loops of Reel use vector extensions that MSVC lacks. Build it with clang-cl, which comes with',
    'Visual Studio, by setting CXX=clang-cl. Programs that MSVC compiles can link the result.')
endif
msvc_syntax = cpp.get_argument_syntax() == 'msvc'
# What goes before a flag that is spelled as for GCC.
gnu = msvc_syntax ? '/clang:' : ''

project_args = cpp.get_supported_arguments(
  # A switch that leaves out a dtype, or another enumerator, must not compile.
  '-Werror=switch',
  '-Wshadow',
  '-fvect-cost-model=dynamic',
  '-fvisibility=hidden',
  '-fvisibility-inlines-hidden',
  '-fno-semantic-interposition',
  # A unique symbol would pin a plug-in that holds Reel in memory.
  '-fno-gnu-unique',
)
# Sizes have 64 bits everywhere. Those of memory that has been allocated fit a narrower size_t too.
if cpp.sizeof('void*') == 8
  project_args += cpp.get_supported_arguments('-Wconversion', '-Wno-sign-conversion')
endif
if host_machine.cpu_family() == 'x86'
  # The x87 unit rounds otherwise than all other processors.
  project_args += [gnu + '-msse2', gnu + '-mfpmath=sse']
endif
if on_windows
  project_args += ['-DNOMINMAX', '-DWIN32_LEAN_AND_MEAN', '-D_CRT_SECURE_NO_WARNINGS']
  project_args += msvc_syntax ? ['/utf-8', '/bigobj'] : ['-Wa,-mbig-obj']
  project_args += cpp.get_supported_arguments(msvc_syntax ? '/Zc:dllexportInlines-' : '-fno-keep-inline-dllexport')
endif
add_project_arguments(project_args, language: 'cpp')

# Inside another project, Reel becomes part of the program unless a shared library is asked for by name.
build_shared = get_option('default_library') == 'shared' or (get_option('default_library') == 'both' and not meson.is_subproject())
export_args = build_shared ? ['-DREEL_EXPORTING'] : []
# Another project's defaults take the place of those above.
unity = meson.is_subproject() ? ['unity=on'] : []
grouping = meson.is_subproject() ? ['unity=on', 'unity_size=16'] : []
# Meson 1.0 expects one object too many from a library whose sources fill their last group exactly.
regrouping = unity + ['unity_size=17']
# The folders above the kernels are mostly templates of the standard library, which each group instantiates again. They
# have two groups, of half their sources and one more.
group_size = 'unity_size=@0@'

version_arg = '-DREEL_PROJECT_VERSION="@0@"'.format(meson.project_version())
system_dependencies = [dependency('threads'), cpp.find_library('dl', required: false)]

# Each folder builds with only the include paths that it may use, and reel/ joins these parts into the libraries.
parts = []
subdir('engine')
subdir('ops/families')
subdir('ops')
subdir('ops/cpu')
subdir('grads')
subdir('spirv')
subdir('vk')
subdir('nn')
subdir('io')
subdir('nn/mpi')
subdir('capi')
subdir('reel')

if not meson.is_subproject()
  cli11 = dependency('CLI11', required: get_option('examples').enabled() or get_option('tests').enabled(), include_type: 'system')
  subdir('examples')
  subdir('test')
endif
