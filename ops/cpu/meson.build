cpu_include = [ops_include, include_directories('include')]
xsimd = dependency('xsimd', version: '>=8', include_type: 'system')
eigen = dependency('eigen3', version: '>=3.4', include_type: 'system')
# Under another name, since a program's own Eigen may have other settings, such as a wider alignment.
eigen_args = ['-DEigen=reel_eigen', '-DEIGEN_NO_DEBUG', '-DEIGEN_DONT_PARALLELIZE', '-DEIGEN_MPL2_ONLY']
eigen_args += cpp.get_supported_arguments('-Wno-deprecated-declarations', '-Wno-maybe-uninitialized')

# int32 arithmetic wraps, and no kernel looks at errno.
cpu_args = [gnu + '-fwrapv', gnu + '-fno-math-errno']

simd_sources = []
foreach file : family_sources['simd'] + ['copy.cpp', 'depthwise.cpp', 'dots.cpp', 'gemm.cpp', 'halves.cpp', 'rounded.cpp', 'winograd.cpp']
  simd_sources += files('simd' / file)
endforeach

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  # GCC 12 warns about its own AVX-512 header.
  quiet = cpp.get_id() == 'gcc' ? ['-Wno-maybe-uninitialized', '-Wno-uninitialized'] : []
  # On Windows, GCC spills wide registers to a stack that it has not aligned for them.
  unaligned = cpp.get_id() == 'gcc' and on_windows ? ['-Wa,-muse-unaligned-vector-move'] : []
  # These versions have a flag for registers of 512 bits, which zig's clang leaves off.
  splits_width = cpp.get_id() == 'clang' and cpp.version().version_compare('<21')
  wide = splits_width ? cpp.get_supported_arguments('-mevex512') : []
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma', '-mf16c'] + unaligned,
    'avx512': ['-mavx512f', '-mavx512cd', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma'] + wide + quiet + unaligned,
  }
endif

# A check of every pointer and temporary in the unrolled loops takes minutes to compile, and AddressSanitizer sees their
# loads and stores anyway. Sanitizers also make GCC warn about xsimd's arrays, and xsimd converts lanes to integers that
# it then discards.
sanitizer_args = []
unsanitized_sets = []
if get_option('b_sanitize') != 'none'
  sanitizer_args = cpp.get_supported_arguments(
    '-O1',
    '-fsanitize-address-outline-instrumentation',
    '-fno-sanitize-address-use-after-scope',
    '-fno-sanitize=float-cast-overflow',
    '-fno-sanitize=null,alignment,object-size,pointer-overflow,vptr,nonnull-attribute,returns-nonnull-attribute',
    '-Wno-maybe-uninitialized',
    '-Wno-unused-command-line-argument',
  )
  # Such a build runs where it was made, and the widest loops take longest.
  if 'avx512' in instruction_sets and not meson.is_cross_build() and cpp.get_define('__AVX512VL__', args: '-march=native') == ''
    unsanitized_sets += 'avx512'
  endif
endif

# Each build of the loops gets an xsimd namespace of its own, and is always optimized, so that it leaves no inline
# function for the linker to share with other code.
simd_libraries = {}
foreach name, flags : instruction_sets
  checking = sanitizer_args + (name in unsanitized_sets ? ['-fno-sanitize=all'] : [])
  loops = static_library(
    'reel-simd-' + name,
    simd_sources,
    cpp_args: cpu_args + flags + checking + ['-DREEL_ISA=' + name, '-Dxsimd=reel_xsimd_' + name],
    include_directories: cpu_include,
    dependencies: xsimd,
    override_options: ['optimization=2'] + (simd_sources.length() % 16 == 0 ? regrouping : grouping),
  )
  parts += loops
  simd_libraries += {name: loops}
endforeach

sources = family_sources['cpu'] + [
  'backend.cpp',
  'copy.cpp',
  'cpu_device.cpp',
  'finisher.cpp',
  'fold.cpp',
  'products/depthwise.cpp',
  'products/gemm.cpp',
  'products/gemm_forms.cpp',
  'products/gemm_plan.cpp',
  'products/half_weights.cpp',
  'products/matrix_unit.cpp',
  'products/packed_matrix.cpp',
  'products/padded_images.cpp',
  'products/pairing.cpp',
  'products/rounded_operands.cpp',
  'products/winograd.cpp',
  'refold.cpp',
  'scalar_formulas.cpp',
  'thread_pool.cpp',
]
parts += static_library(
  'reel-cpu',
  sources,
  configure_file(output: 'families.hpp', configuration: {'REEL_FAMILIES(X)': family_macros['cpu']}),
  # On Arm the compiler would fuse products into sums, and random numbers, for one, would differ from x86's.
  cpp_args: cpu_args + [gnu + '-ffp-contract=off'] + export_args,
  include_directories: cpu_include,
  dependencies: system_dependencies,
  override_options: sources.length() % 16 == 0 ? regrouping : grouping,
)

# Eigen is slow to compile, so these files stand apart, and include little else.
parts += static_library(
  'reel-linalg',
  'linalg/factorizations.cpp',
  'linalg/qr_iteration.cpp',
  'linalg/spectral.cpp',
  cpp_args: cpu_args + [gnu + '-ffp-contract=off'] + export_args + eigen_args,
  include_directories: cpu_include,
  dependencies: eigen,
  override_options: ['unity=off'],
)
