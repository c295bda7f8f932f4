extract = find_program('extract.py')
run_sample = find_program('run.py')

doc_pages = []
doc_executables = []
doc_sources = []
doc_scripts = files('extract.py', 'manual.py')
foreach line : run_command(extract, check: true).stdout().strip().split('\n')
  words = line.split()
  if words[0] == 'page'
    doc_pages += files(meson.project_source_root() / words[1])
  else
    doc_executables += {'name': words[1], 'traits': words[2].split(','), 'samples': words[3].split(',')}
    doc_sources += words[1] + '.cpp'
  endif
endforeach

# Meson configures again when a file that it has read changes. A new page changes the README, which must list it.
foreach file : doc_pages + doc_scripts
  import('fs').read(file)
endforeach

extracted = custom_target(
  'samples of the manual',
  output: doc_sources,
  depend_files: doc_pages + doc_scripts,
  command: [extract, '@OUTDIR@'],
)

foreach i : range(doc_executables.length())
  traits = doc_executables[i]['traits']
  samples = doc_executables[i]['samples']
  if ('vulkan' in traits and not have_vulkan) or ('mpi' in traits and not have_mpi)
    foreach sample : samples
      test(sample, find_program('sh'), args: ['-c', 'echo "this build lacks Vulkan or MPI"; exit 77'], suite: 'docs')
    endforeach
    continue
  endif

  # A fragment may name a result and leave it there, or declare an earlier fragment's name anew.
  leniency = ['-Wno-shadow', '-Wno-unused-variable', '-Wno-unused-but-set-variable']
  program = executable(
    'docs-' + doc_executables[i]['name'],
    extracted[i],
    'vulkan' in traits ? 'skip_without_driver.cpp' : [],
    cpp_args: 'fragments' in traits ? cpp.get_supported_arguments(leniency) : [],
    dependencies: ['io' in traits ? reel_io_dep : reel_dep, 'mpi' in traits ? reel_mpi_dep : [], 'vulkan' in traits ? vulkan_headers : []],
    override_options: unoptimized + ['unity=off'],
  )
  foreach sample : samples
    test(sample, run_sample, args: [sample, program], suite: 'docs', timeout: 600)
  endforeach
endforeach

test('torch-names', find_program('torch_names.py'), suite: 'docs', timeout: 600)

test(
  'pages',
  find_program('check.py'),
  args: meson.project_build_root(),
  depends: have_examples ? [fashion_mnist, fine_tune, inspect, predict, learning_examples, tabular, reel_bench] : [reel_bench],
  suite: 'docs',
  timeout: 600,
)
