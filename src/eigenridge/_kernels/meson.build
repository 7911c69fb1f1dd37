fs = import('fs')
subdir = 'eigenridge/_kernels'

compiler = meson.get_compiler('c')
if compiler.get_id() == 'msvc'
  error('The kernels need the vector extensions of GCC or Clang. Set CC=clang-cl.')
endif
# clang-cl takes GCC's flags only behind this prefix.
flag_prefix = compiler.get_id() == 'clang-cl' ? '/clang:' : ''

numpy_include = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true)
common_args = [
  '-I' + numpy_include.stdout().strip(),
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
  flag_prefix + '-fno-math-errno',
]
cython_args = [
  '-I' + meson.current_source_dir(),
  '-I' + meson.project_source_root() / 'src',
  '-Xboundscheck=False,wraparound=False,cdivision=True,initializedcheck=False',
]

levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  levels += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx2', '-mfma', '-mavx512f', '-mavx512dq', '-mavx512vl'],
  }
endif

# Module name: its source and compiler flags. Each is built once per SIMD level.
vectorised = {
  'dense64': ['dense', '-ffp-contract=fast', '-DREAL=double'],
  'dense32': ['dense', '-ffp-contract=fast', '-DREAL=float'],
  'thin': ['thin', '-ffp-contract=fast'],
  'eigen': ['eigen', '-ffp-contract=fast'],
  'errors': ['errors', '-ffp-contract=fast'],
  'exponentials': ['exponentials', '-ffp-contract=fast', '-fno-trapping-math'],
  'norms': ['norms', '-ffp-contract=fast', '-fno-trapping-math'],
  'sag': ['sag', '-ffp-contract=fast'],
  # Emulated gathers, which the vectoriser would make of the scalar loops, are slower.
  'sparse': ['sparse', '-ffp-contract=fast', '-fno-tree-slp-vectorize'],
  # Error-free transformations need every operation rounded as written.
  'compensated': ['compensated', '-ffp-contract=off'],
}
plain = ['cg', 'columns', 'cpu', 'crew', 'factor', 'jacobi', 'means', 'signs']

modules = {}
foreach name : plain
  modules += {name: [name + '.pyx', []]}
endforeach
foreach level, level_args : levels
  foreach name, recipe : vectorised
    copy = fs.copyfile(recipe[0] + '.pyx', f'@name@_@level@.pyx')
    modules += {f'@name@_@level@': [copy, level_args + recipe[1] + recipe.get(2, [])]}
  endforeach
endforeach

foreach name, recipe : modules
  c_args = common_args
  foreach flag : recipe[1]
    c_args += flag_prefix + flag
  endforeach
  py.extension_module(
    name,
    recipe[0],
    c_args: c_args,
    cython_args: cython_args,
    install: true,
    subdir: subdir,
  )
endforeach

stubs = []
foreach name : plain + ['compensated', 'dense', 'eigen', 'errors', 'exponentials', 'norms', 'sag', 'sparse', 'thin']
  stubs += name + '.pyi'
endforeach
py.install_sources('__init__.py', 'blas_threads.py', 'threads.py', stubs, subdir: subdir)
