# Sources here replace allocators or have a main, so each is compiled on its own.
apart = unoptimized + ['unity=off']
sanitizers = get_option('b_sanitize')
skip = find_program('sh')

trainee = declare_dependency(
  include_directories: '..',
  link_with: [static_library('trainee', 'trainee.cpp', dependencies: reel_dep, override_options: unoptimized), support],
  dependencies: reel_dep,
)

host_tests = executable(
  'reel-host-tests',
  'absurd_shapes.cpp',
  'threads.cpp',
  'unwinding.cpp',
  dependencies: [trainee, test_main],
  override_options: unoptimized,
)
test('host', host_tests, args: '~[vulkan]', suite: 'host', timeout: 1200)
if have_vulkan
  test('host-on-vulkan', host_tests, args: '[vulkan]', suite: ['host', 'vulkan'], timeout: 1200)
endif

compiling = {'MESA_SHADER_CACHE_DISABLE': 'true'}  # So that the driver's compiler has something to tear down.
at_exit = executable('reel-exit', 'exit.cpp', dependencies: trainee, override_options: unoptimized)
foreach device : ['cpu'] + (have_vulkan ? ['vulkan'] : [])
  foreach left : ['nothing', 'model', 'work']
    suites = device == 'cpu' ? ['host'] : ['host', 'vulkan']
    test('exit-with-@0@-on-@1@'.format(left, device), at_exit, args: [device, left], env: compiling, suite: suites, timeout: 600)
  endforeach
endforeach

if sanitizers.contains('thread') or host_machine.system() != 'linux'
  test('allocation-failures', skip, args: ['-c', 'echo "it needs Linux, without ThreadSanitizer"; exit 77'], suite: 'host')
else
  failures = executable(
    'reel-allocation-failures',
    'allocation_failures.cpp',
    'failing_heap.cpp',
    dependencies: trainee,
    override_options: apart,
  )
  test('allocation-failures', failures, suite: 'host', timeout: 1200)
  if have_vulkan
    # The validation layers would get the failing allocator too.
    test(
      'allocation-failures-on-vulkan',
      failures,
      args: 'vulkan',
      env: {'REEL_VK_VALIDATE': '0'},
      suite: ['host', 'vulkan'],
      timeout: 1200,
    )
  endif
endif

if sanitizers != 'none' or not (on_windows or cpp.has_function('mallinfo2'))
  test('plug-ins-and-fork', skip, args: ['-c', 'echo "it needs Windows or glibc, without a sanitizer"; exit 77'], suite: 'host')
  subdir_done()
endif

no_exceptions = executable(
  'reel-no-exceptions',
  'no_exceptions.cpp',
  cpp_args: msvc_syntax ? ['/EHs-c-', '/GR-'] : ['-fno-exceptions', '-fno-rtti'],
  dependencies: reel_io_dep,
  override_options: unoptimized,
)
test('no-exceptions', no_exceptions, suite: 'host', timeout: 600)

if not on_windows
  forking = executable('reel-fork', 'fork.cpp', dependencies: trainee, override_options: unoptimized)
  test('fork', forking, suite: 'host', timeout: 600)
  if have_vulkan
    test('fork-with-vulkan', forking, args: 'vulkan', suite: ['host', 'vulkan'], timeout: 600)
  endif
endif

# `exposed` is built as by a user who has not hidden the plug-in's symbols.
plugins = {}
foreach kind, flags : {'hidden': [], 'exposed': cpp.get_supported_arguments('-fvisibility=default', '-fgnu-unique')}
  code = static_library(kind + '-plugin', 'plugin.cpp', cpp_args: flags, include_directories: reel_include, override_options: unoptimized)
  plugins += {kind: [], kind + '-code': code}
  foreach copy : ['one', 'other']
    plugins += {kind: plugins[kind] + shared_module(kind + '-' + copy, link_whole: code, dependencies: reel_dep)}
  endforeach
endforeach

plugin_host = executable(
  'reel-plugin-host',
  'plugin_host.cpp',
  on_windows ? 'process_windows.cpp' : 'process_linux.cpp',
  dependencies: system_dependencies,
  override_options: unoptimized,
)
plugin_runs = {
  'reloading': ['reload', plugins['hidden'][0]],
  'exiting': ['exit', plugins['hidden'][0], 'cpu'],
  'side-by-side': ['global', plugins['hidden']],
  'side-by-side-and-exposed': ['local', plugins['exposed']],
}
if build_shared
  thin = shared_module('thin', link_whole: plugins['hidden-code'], dependencies: shared_deps['reel'])
  plugin_runs += {
    'reloading-with-shared-reel': ['reload', thin],
    'reloading-while-reel-stays': ['reload', thin, shared_libraries[0]],
    'side-by-side-with-shared-reel': ['global', thin, plugins['hidden'][0]],
  }
endif
if have_vulkan
  plugin_runs += {
    'reloading-on-vulkan': ['vulkan', plugins['hidden'][0]],
    'exiting-on-vulkan': ['exit', plugins['hidden'][0], 'vulkan'],
  }
endif
uncached = {'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0'}
foreach name, arguments : plugin_runs
  suites = name.endswith('vulkan') ? ['host', 'vulkan'] : ['host']
  test('plug-in-' + name, plugin_host, args: arguments, env: uncached, suite: suites, timeout: 1200)
endforeach
