# A toolchain for macOS on Arm: zig, which has the headers of the system's C library.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER zig cc -target aarch64-macos)
set(CMAKE_CXX_COMPILER zig c++ -target aarch64-macos)
set(CMAKE_C_ARCHIVE_CREATE "zig ar qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
# Nothing is installed, but CMake wants these.
set(CMAKE_INSTALL_NAME_TOOL true)
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "")
set(CMAKE_C_FLAGS_INIT -DUTF8PROC_STATIC)

# zig would take minutes to build a C++ runtime for CMake's trial programs, and tnp needs none here.
set(CMAKE_CXX_COMPILER_ID_RUN TRUE)
set(CMAKE_CXX_COMPILER_FORCED TRUE)
set(CMAKE_CXX_COMPILER_ID Clang)
set(CMAKE_CXX_COMPILER_VERSION 18)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -nostdlib++)

include(${CMAKE_CURRENT_LIST_DIR}/sysroot.cmake)
