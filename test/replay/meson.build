replay_sources = files('base64.cpp', 'kernels.cpp', 'main.cpp', 'node.cpp', 'request.cpp', 'window.cpp')
