# The programs are declared in ../meson.build, which puts them in build/test/.
workload_sources = files('networks.cpp', 'small.cpp', 'transforms.cpp', 'workload.cpp')
bench_sources = files('main.cpp', 'shapes.cpp')
