cpu_include = [ops_include, include_directories('include')]
xsimd = dependency('xsimd', version: '>=8', include_type: 'system')

# int32 arithmetic wraps, and no kernel looks at errno.
cpu_args = ['-fwrapv', '-fno-math-errno']

simd_sources = files(
  'simd/copy.cpp',
  'simd/depthwise.cpp',
  'simd/dots.cpp',
  'simd/elementwise.cpp',
  'simd/fft.cpp',
  'simd/gemm.cpp',
  'simd/layer_norm.cpp',
  'simd/norm.cpp',
  'simd/optimizer.cpp',
  'simd/pool.cpp',
  'simd/recurrent.cpp',
  'simd/reduce.cpp',
  'simd/resize.cpp',
  'simd/softmax.cpp',
  'simd/winograd.cpp',
)

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  # GCC 12 warns about its own AVX-512 header.
  quiet = cpp.get_id() == 'gcc' ? ['-Wno-maybe-uninitialized', '-Wno-uninitialized'] : []
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512cd', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma'] + quiet,
  }
endif

# A check of every pointer and temporary in the unrolled loops takes GCC many minutes to compile, and AddressSanitizer
# sees their loads and stores anyway. Sanitizers also make it warn about xsimd's arrays.
sanitizer_args = []
if get_option('b_sanitize') != 'none' and cpp.get_id() == 'gcc'
  sanitizer_args = [
    '-fno-sanitize-address-use-after-scope',
    '-fno-sanitize=null,alignment,object-size,pointer-overflow,vptr,nonnull-attribute,returns-nonnull-attribute',
    '-Wno-maybe-uninitialized',
  ]
endif

# Each build of the loops gets an xsimd namespace of its own, and is always optimized, so that it leaves no inline
# function for the linker to share with other code.
simd_libraries = {}
foreach name, flags : instruction_sets
  loops = static_library(
    'reel-simd-' + name,
    simd_sources,
    cpp_args: cpu_args + flags + sanitizer_args + ['-DREEL_ISA=' + name, '-Dxsimd=reel_xsimd_' + name],
    include_directories: cpu_include,
    dependencies: xsimd,
    override_options: ['optimization=2'] + grouping,
  )
  parts += loops
  simd_libraries += {name: loops}
endforeach

parts += static_library(
  'reel-cpu',
  'attention.cpp',
  'backend.cpp',
  'cast.cpp',
  'conv.cpp',
  'copy.cpp',
  'cpu_device.cpp',
  'create.cpp',
  'depthwise.cpp',
  'dilation.cpp',
  'elementwise.cpp',
  'fft.cpp',
  'fold.cpp',
  'fuse.cpp',
  'gather.cpp',
  'gemm.cpp',
  'gemm_forms.cpp',
  'layer_norm.cpp',
  'matmul.cpp',
  'norm.cpp',
  'optimizer.cpp',
  'packed_matrix.cpp',
  'padded_images.cpp',
  'pool.cpp',
  'random.cpp',
  'recurrent.cpp',
  'reduce.cpp',
  'resize.cpp',
  'scalar_formulas.cpp',
  'scan.cpp',
  'select.cpp',
  'signal.cpp',
  'softmax.cpp',
  'sort.cpp',
  'suppression.cpp',
  'thread_pool.cpp',
  'tile.cpp',
  'winograd.cpp',
  # On Arm the compiler would fuse products into sums, and random numbers, for one, would differ from x86's.
  cpp_args: cpu_args + ['-ffp-contract=off'] + export_args,
  include_directories: cpu_include,
  dependencies: system_dependencies,
  override_options: grouping,
)
