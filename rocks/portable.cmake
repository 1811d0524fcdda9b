# tnp_portable: libtnp's objects linked again for `./dev bundle`, to load on older Linux systems. The
# C++ runtime goes inside it, and its symbols get the versions of the glibc in TNP_OLD_GLIBC.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

set(TNP_OLD_GLIBC "" CACHE PATH "Where Debian 11's libc6, libc6-dev and libgcc-10-dev are, with a static libzip")

get_target_property(sources tnp SOURCES)
list(FILTER sources INCLUDE REGEX TARGET_OBJECTS)
add_library(tnp_portable MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tnp> ${sources}
                                                 ${CMAKE_CURRENT_LIST_DIR}/old_glibc.c)
add_dependencies(tnp_portable tnp)
set_target_properties(tnp_portable PROPERTIES OUTPUT_NAME tnp LIBRARY_OUTPUT_DIRECTORY portable
                                              LINKER_LANGUAGE C)

get_target_property(libraries tnp LINK_LIBRARIES)
list(FILTER libraries EXCLUDE REGEX "stdc\\+\\+")
if(TNP_OLD_GLIBC)
  list(TRANSFORM libraries REPLACE ".*/libzip\\.so$" ${TNP_OLD_GLIBC}/usr/lib/libzip.a)
endif()
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE STATIC_CXX
                OUTPUT_STRIP_TRAILING_WHITESPACE)
target_link_libraries(tnp_portable PRIVATE ${libraries} ${STATIC_CXX} m pthread)
target_link_options(tnp_portable PRIVATE $<TARGET_PROPERTY:tnp,LINK_OPTIONS> -static-libgcc
                    LINKER:--gc-sections)

if(TNP_OLD_GLIBC)
  set(old_libraries ${TNP_OLD_GLIBC}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  target_link_options(tnp_portable PRIVATE --sysroot=${TNP_OLD_GLIBC} -B${old_libraries} -L${old_libraries})
  # A newer GCC's unwinder calls _dl_find_object, from glibc 2.35.
  target_link_libraries(tnp_portable PRIVATE
                        ${TNP_OLD_GLIBC}/usr/lib/gcc/${CMAKE_LIBRARY_ARCHITECTURE}/10/libgcc_eh.a)
endif()
