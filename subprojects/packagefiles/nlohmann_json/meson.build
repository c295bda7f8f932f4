project('nlohmann_json', version: '3.12.0', license: 'MIT')

nlohmann_json_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
