# Files of arrays and tables of text.

find_package(ZLIB REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
target_include_directories(tnp SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(tnp PRIVATE ZLIB::ZLIB ${JANSSON_LIBRARY})

file(GLOB io_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(tnp PRIVATE ${io_sources})
set_source_files_properties(${io_sources} PROPERTIES COMPILE_DEFINITIONS ZLIB_CONST)
