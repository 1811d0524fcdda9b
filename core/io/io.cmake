# Files of arrays, tables of text, and images.

enable_language(CXX)
find_package(ZLIB REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
target_include_directories(
  tnp SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR} ${LIBZIP_INCLUDE_DIR}
                     ${STB_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(
  tnp PRIVATE ${JANSSON_LIBRARY} ${LIBZIP_LIBRARY} ${UTF8PROC_LIBRARY} ZLIB::ZLIB)

if(WIN32)
  target_sources(tnp PRIVATE ${CMAKE_CURRENT_LIST_DIR}/windows/iconv.c)
  target_include_directories(tnp PRIVATE ${CMAKE_CURRENT_LIST_DIR}/windows)
else()
  find_package(Iconv REQUIRED)
  target_link_libraries(tnp PRIVATE Iconv::Iconv)
endif()

file(GLOB io_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(tnp PRIVATE ${io_sources} ${CMAKE_CURRENT_LIST_DIR}/decimal.cpp)
set_source_files_properties(${io_sources} PROPERTIES COMPILE_DEFINITIONS ZLIB_CONST)
# A damaged JPEG can overflow stb's integers, and its encoder shifts bits out of them.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/stb.c PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-sanitize=shift")
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/decimal.cpp
                            PROPERTIES COMPILE_OPTIONS "-fno-exceptions;-fvisibility=hidden")
