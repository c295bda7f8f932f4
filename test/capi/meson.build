c_files = executable('reel-c-files', 'write_files.cpp', dependencies: reel_io_dep, override_options: unoptimized)
foreach example : c_examples
  test(example.name(), find_program('example.sh'), args: [c_files, example], suite: 'examples', timeout: 600)
endforeach

if build_shared and sanitizers == 'none' and not meson.is_cross_build()
  # The first that has NumPy. Without any, the test is skipped.
  python = find_program('python3')
  system_python = find_program('/usr/bin/python3', required: false)
  if system_python.found() and run_command(python, '-c', 'import numpy', check: false).returncode() != 0
    python = system_python
  endif
  test('c-from-python', python, args: [files('from_python.py'), c_files, shared_targets['reel-c']], suite: 'compat', timeout: 600)
endif
