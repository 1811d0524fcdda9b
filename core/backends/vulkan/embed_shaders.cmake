# Writes the files under SHADERS into the C source OUTPUT, as the table of generator/shader_files.h.

file(GLOB_RECURSE names RELATIVE ${SHADERS} ${SHADERS}/*.glsl)
foreach(name IN LISTS names)
  file(READ ${SHADERS}/${name} bytes HEX)
  string(APPEND everything "${name}${bytes}")
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "{\"${name}\", \"${bytes}\"},\n")
endforeach()
string(SHA1 digest "${everything}")

file(WRITE ${OUTPUT} "#include \"backends/vulkan/generator/shader_files.h\"
const char shader_files_digest[] = \"${digest}\";
const ShaderFile shader_files[] = {\n${rows}{0}};\n")
