glslang = find_program('glslangValidator', 'glslang', native: true, required: get_option('vulkan'))
