# What `cmake --install` provides: the library and its header for C hosts, found through CMake or
# pkg-config, and the Lua modules where LuaJIT looks for them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tnp EXPORT tnp INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/core/include/tnp.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/lua/tnp DESTINATION ${CMAKE_INSTALL_DATADIR}/lua/5.1)

if(UNIX)
  # A link beside the modules, so that Lua loads the very library that the host is linked to.
  file(RELATIVE_PATH library_from_modules ${CMAKE_INSTALL_FULL_DATADIR}/lua/5.1/tnp
       ${CMAKE_INSTALL_FULL_LIBDIR}/libtnp.so)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
  file(CREATE_LINK ${library_from_modules} ${PROJECT_BINARY_DIR}/package/libtnp.so SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/package/libtnp.so
          DESTINATION ${CMAKE_INSTALL_DATADIR}/lua/5.1/tnp)
endif()

if(TARGET tnp_mpi)
  # Only Lua loads it, from beside that link.
  install(TARGETS tnp_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_DATADIR}/lua/5.1/tnp)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tnp)
install(EXPORT tnp NAMESPACE tnp:: FILE tnpConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(package/tnpConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/tnpConfigVersion.cmake DESTINATION ${package_dir})

# Paths are relative to the file, since `cmake --install --prefix` may choose the prefix later.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT package/tnp.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@headers_from_library@

Name: tnp
Description: The C interface to tnp's arrays, for programs that host LuaJIT
Version: @PROJECT_VERSION@
Libs: -L${libdir} -ltnp
Cflags: -I${includedir}
]])
install(FILES ${PROJECT_BINARY_DIR}/package/tnp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
