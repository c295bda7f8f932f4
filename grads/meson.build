grads_include = [ops_include, include_directories('include')]

rule_sources = []
foreach file : family_sources['grad'] + ['composite.cpp']
  rule_sources += files('rules' / file)
endforeach

sources = rule_sources + [
  'check_gradients.cpp',
  'checkpoint.cpp',
  'compile/compilation.cpp',
  'compile/differentiated.cpp',
  'compile/epilogues.cpp',
  'compile/executable.cpp',
  'compile/fuse_elementwise.cpp',
  'compile/memory_plan.cpp',
  'compile/recognize_attention.cpp',
  'compile/recognize_norms.cpp',
  'compile/rewriter.cpp',
  'compile/simplify.cpp',
  'compile/trace.cpp',
  'configs.cpp',
  'custom_gradient.cpp',
  'forward_tape.cpp',
  'gradient_tape.cpp',
  'graphviz.cpp',
  'jacobian.cpp',
  'replay.cpp',
  'tangents.cpp',
  'transforms.cpp',
  'unrecorded_call.cpp',
  'vmap/annotation.cpp',
  'vmap/batch.cpp',
  'vmap/map_samples.cpp',
  'vmap/rules.cpp',
]
parts += static_library(
  'reel-grads',
  sources,
  configure_file(output: 'families.hpp', configuration: {'REEL_FAMILIES(X)': family_macros['grad']}),
  cpp_args: export_args,
  include_directories: grads_include,
  override_options: unity + [group_size.format(sources.length() / 2 + 1)],
)
