# The GLSL compiler for the build machine, without HLSL and the optimizer, which Reel does not use.
project('glslang', version: '12.0.0', license: 'BSD-3-Clause', default_options: ['warning_level=0', 'werror=false'])
add_languages('cpp', native: true)

subdir('glslang')

sources = []
foreach folder, names : {
  'OGLCompilersDLL': ['InitializeDll'],
  'SPIRV': ['GlslangToSpv', 'InReadableOrder', 'Logger', 'SpvBuilder', 'SpvPostProcess', 'disassemble', 'doc'],
  'StandAlone': ['ResourceLimits', 'StandAlone'],
  'glslang/GenericCodeGen': ['CodeGen', 'Link'],
  'glslang/MachineIndependent': [
    'Constant', 'InfoSink', 'Initialize', 'IntermTraverse', 'Intermediate', 'ParseContextBase', 'ParseHelper', 'PoolAlloc',
    'RemoveTree', 'Scan', 'ShaderLang', 'SpirvIntrinsics', 'SymbolTable', 'Versions', 'attribute', 'glslang_tab', 'intermOut',
    'iomapper', 'limits', 'linkValidate', 'parseConst', 'propagateNoContraction', 'reflection',
  ],
  'glslang/MachineIndependent/preprocessor': ['Pp', 'PpAtom', 'PpContext', 'PpScanner', 'PpTokens'],
  'glslang/OSDependent/Unix': ['ossource'],
}
  foreach name : names
    sources += folder / name + '.cpp'
  endforeach
endforeach

glslang = executable(
  'glslangValidator',
  sources,
  intrinsics,
  # This release counts on other standard headers to include <cstdint>.
  cpp_args: ['-DENABLE_OPT=0', '-DGLSLANG_OSINCLUDE_UNIX', '-include', 'cstdint'],
  dependencies: dependency('threads', native: true),
  native: true,
  # It compiles a hundred small shaders, which takes less time than optimizing it would.
  override_options: ['cpp_std=c++17', 'optimization=0', 'unity=off'],
)
meson.override_find_program('glslangValidator', glslang)
