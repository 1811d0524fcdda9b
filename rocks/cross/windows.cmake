# A toolchain for 64-bit Windows: Debian's MinGW-w64, with the libraries that build_libraries has made.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)

# Windows does not look for a DLL's own DLLs beside it, so everything goes into one.
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-static -L\"$ENV{SYSROOT}/usr/lib\"")
set(CMAKE_C_FLAGS_INIT "-DUTF8PROC_STATIC -DZIP_STATIC")

include(${CMAKE_CURRENT_LIST_DIR}/sysroot.cmake)
