# Embeds tnp.h and this folder's headers as tnp_declarations(), the text that Lua gives to ffi.cdef.

file(GLOB other_headers CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.h)
set(headers
    ${PROJECT_SOURCE_DIR}/core/include/tnp.h ${CMAKE_CURRENT_LIST_DIR}/array.h
    ${CMAKE_CURRENT_LIST_DIR}/operation.h ${other_headers})
list(REMOVE_DUPLICATES headers)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})

set(declarations "")
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX REPLACE "/\\*[^*]*\\*+([^/*][^*]*\\*+)*/" "" text "${text}")
  string(REGEX REPLACE "#ifdef __cplusplus[^#]*#endif" "" text "${text}")
  string(REGEX REPLACE "#[^\n]*|TNP_API" "" text "${text}")
  string(REGEX REPLACE "[ \r\n]+" " " text "${text}")
  string(APPEND declarations "${text}")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/declarations.c @ONLY CONTENT
"#include \"tnp.h\"
TNP_API const char *tnp_declarations(void) { return \"@declarations@\"; }
")
target_sources(tnp PRIVATE ${PROJECT_BINARY_DIR}/declarations.c)
