catch2 = dependency(
  'catch2-with-main', 'catch2', 'Catch2',
  required: get_option('tests'),
  include_type: 'system',
  default_options: ['tests=false', 'warning_level=0', 'werror=false'],
)
if not get_option('tests').require(have_io and cli11.found() and catch2.found(), error_message: 'the tests need reel-io, CLI11 and Catch2').allowed()
  subdir_done()
endif

# Test code is mostly straight lines that run once, and compiles three times as fast without optimization.
unoptimized = ['optimization=0']

subdir('replay')
executable('reel-replay', replay_sources, dependencies: [reel_io_dep, json], override_options: ['optimization=1'])

subdir('bench')
workloads = static_library('workloads', workload_sources, dependencies: reel_io_dep)
reel_bench = executable('reel-bench', bench_sources, link_with: workloads, dependencies: [reel_io_dep, cli11])
benchmark('workloads', reel_bench, timeout: 600, verbose: true)
if host_machine.cpu_family() == 'x86_64'
  benchmark('peak', executable('reel-peak', 'bench/peak.cpp', dependencies: reel_dep), timeout: 600, verbose: true)
endif
benchmark('streaming', executable('reel-bench-streaming', 'bench/streaming.cpp', dependencies: reel_dep), verbose: true)
executable('reel-bench-model', 'bench/model.cpp', dependencies: reel_io_dep)

support = static_library(
  'test-support',
  'support/array.cpp',
  'support/devices.cpp',
  'support/expect.cpp',
  'support/record.cpp',
  'support/sweep.cpp',
  'support/trial.cpp',
  'support/trial_transforms.cpp',
  dependencies: reel_dep,
)

# On its own, so that no other object depends on where the checkout is.
source_folder = static_library(
  'test-source-folder',
  'support/source_folder.cpp',
  cpp_args: '-DREEL_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
)

# On its own, since Catch2 version 2 puts its whole implementation there.
test_main = declare_dependency(
  link_whole: static_library('test-main', 'support/main.cpp', dependencies: catch2, override_options: unoptimized),
  link_with: support,
  dependencies: catch2,
)

test_sources = files(
  'capi/interface.cpp',
  'engine/arena.cpp',
  'engine/backend.cpp',
  'engine/debugging.cpp',
  'engine/tensor.cpp',
  'fuzz/mutations.cpp',
  'fuzz/targets.cpp',
  'grads/compile.cpp',
  'grads/compile_passes.cpp',
  'grads/compile_random.cpp',
  'grads/forward_mode.cpp',
  'grads/kinks.cpp',
  'grads/tape.cpp',
  'grads/transforms.cpp',
  'grads/trees.cpp',
  'grads/vmap.cpp',
  'io/arrays.cpp',
  'io/checkpoint.cpp',
  'io/files.cpp',
  'io/images.cpp',
  'io/samples.cpp',
  'nn/data.cpp',
  'nn/fit.cpp',
  'nn/dtypes.cpp',
  'nn/functional_call.cpp',
  'nn/lbfgs.cpp',
  'nn/schedules.cpp',
  'nn/fused_layers.cpp',
  'nn/optimizers.cpp',
  'nn/layers.cpp',
  'nn/loss_scaling.cpp',
  'nn/memory.cpp',
  'io/tables.cpp',
  'nn/pytorch_numbers.cpp',
  'nn/training.cpp',
  'onnx/cases.cpp',
  'onnx/compiling.cpp',
  'onnx/exporting.cpp',
  'onnx/proto.cpp',
  'onnx/reading.cpp',
  'onnx/running.cpp',
  'support/stored.cpp',
  'tfjs/cutting.cpp',
  'tfjs/keras3.cpp',
  'tfjs/reading.cpp',
  'tfjs/running.cpp',
  'tfjs/saving.cpp',
  'tfjs/support.cpp',
)
if host_machine.system() == 'linux'
  test_sources += files('engine/cgroup.cpp')
endif
other_op_tests = [
  'conv_variants.cpp',
  'cpu_backend.cpp',
  'double_precision.cpp',
  'eigen.cpp',
  'elements.cpp',
  'extremes.cpp',
  'factorizations.cpp',
  'fast_paths.cpp',
  'gemm_plan.cpp',
  'half_weights.cpp',
  'layer_answers.cpp',
  'layers.cpp',
  'lopsided.cpp',
  'loss.cpp',
  'matrix_units.cpp',
  'precision.cpp',
  'records.cpp',
  'signal_cases.cpp',
  'table.cpp',
  'weight_cache.cpp',
]
foreach file : family_sources['test'] + other_op_tests
  test_sources += files('ops' / file)
endforeach

# These reach into the backend, to lower its limits and inject failures.
vk_internals = []
if have_vulkan
  test_sources += files('vk/binding_limit.cpp', 'vk/machinery.cpp', 'vk/matrix_units.cpp', 'vk/shapes.cpp', 'vk/support.cpp')
  test_sources += [files('vk/interop.cpp'), glsl_to_words.process('vk/add_scaled.comp')]
  vk_internals = declare_dependency(include_directories: vk_private_include, dependencies: vulkan_headers)
  executable(
    'reel-spills',
    'vk/spills.cpp',
    link_with: workloads,
    dependencies: [reel_io_dep, json, vk_internals],
    override_options: unoptimized,
  )
  executable(
    'reel-gpu-probe',
    'gpu_check/probe.cpp',
    glsl_to_words.process('gpu_check/multiply_add.comp'),
    dependencies: [reel_dep, json, vk_internals],
    override_options: unoptimized,
  )
endif

xtensor = dependency('xtensor', required: get_option('tests'), include_type: 'system')
if xtensor.found() and xtensor.version().version_compare('<0.26') and cpp.get_id() == 'clang' and cpp.version().startswith('19.')
  # By this compiler's rules for template template arguments, two of this xtensor's specializations are ambiguous.
  old_rules = ['-fno-relaxed-template-template-args', '-Wno-deprecated-no-relaxed-template-template-args']
  xtensor = declare_dependency(compile_args: old_rules, dependencies: xtensor)
endif
if xtensor.found()
  test_sources += files('engine/xtensor_backend.cpp', 'ops/xtensor.cpp')
endif

counts_heap_calls = get_option('b_sanitize') == 'none' and cpp.has_function('__libc_malloc')
if counts_heap_calls
  test_sources += files('capi/real_time.cpp', 'ops/real_time.cpp', 'support/heap_calls.cpp')
endif

reel_tests = executable(
  'reel-tests',
  test_sources,
  link_with: [support, source_folder],
  cpp_args: '-DZLIB_CONST',
  dependencies: [reel_c_dep, test_main, eigen, json, header_libraries, vk_internals, xtensor, zlib],
  override_options: unoptimized,
)

test('cpu', reel_tests, args: '~[vulkan]~[threads]~[long]', timeout: 1200, priority: 1)
test('long', reel_tests, args: '[long]~[vulkan]', suite: 'long', timeout: 1200)
test('threads', reel_tests, args: '[threads]~[vulkan]', suite: 'threads', timeout: 1200)
if have_vulkan
  test('vulkan', reel_tests, args: '[vulkan]~[vulkan-ops]~[long]', suite: ['vulkan', 'kernels'], timeout: 1800, priority: 1)
  test('vulkan-long', reel_tests, args: '[vulkan][long]', suite: ['vulkan', 'kernels', 'long', 'slow'], timeout: 1800, priority: 3)
  test('vulkan-ops', reel_tests, args: '[vulkan-ops]~[long]', suite: ['vulkan', 'kernels', 'records'], timeout: 1800, priority: 2)
endif

# These watch the heap.
foreach name, source : {'allocations': 'nn/allocations.cpp', 'real-time': 'host/real_time.cpp', 'reading-memory': 'io/memory.cpp'}
  if counts_heap_calls
    program = executable('reel-' + name, source, 'support/heap_calls.cpp', dependencies: [reel_io_dep, zlib], override_options: unoptimized)
    test(name, program, timeout: 600)
  else
    test(name, find_program('sh'), args: ['-c', 'echo "it needs the malloc of glibc, without a sanitizer"; exit 77'])
  endif
endforeach

if have_examples
  test('fashion-mnist', find_program('examples/fashion_mnist.sh'), args: fashion_mnist, timeout: 600)
endif

learning = find_program('examples/learning.py')
foreach example : have_examples ? learning_examples : []
  test(example.name(), learning, args: example, suite: 'examples', timeout: 600)
  if have_vulkan
    test(example.name() + '-on-vulkan', learning, args: [example, 'vulkan'], suite: 'examples', timeout: 600)
  endif
endforeach

if have_examples
  test('inspect', find_program('examples/inspect.sh'), args: inspect, suite: 'examples')
  test('fine-tune', find_program('examples/fine_tune.py'), args: [fine_tune, predict], suite: 'examples', timeout: 600)
  test('tabular', find_program('examples/tabular.sh'), args: [tabular, 'cpu'], suite: 'examples', timeout: 600)
  if have_vulkan
    test('tabular-on-vulkan', find_program('examples/tabular.sh'), args: [tabular, 'vulkan'], suite: 'examples', timeout: 600)
  endif
endif
subdir('host')
subdir('capi')
subdir('mpi')
subdir('docs')
if on_windows
  system_dependencies += declare_dependency(include_directories: 'ports/shims', sources: 'ports/shims/dlfcn.h')
endif
subdir('compat')

foreach example : vulkan_examples
  test(example.name(), example, suite: 'vulkan', timeout: 120)
endforeach

# Sanitizers change what is inlined, and their builds run only where they were made.
if host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') == 'none'
  test('isolated-loops', find_program('ops/isolated_loops.sh'), args: [simd_libraries['avx2'], simd_libraries['avx512']])
endif
